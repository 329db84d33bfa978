"""What a question rests on. Each design reads its columns and says how the effect is identified."""
