"""What every package needs: errors, progress, results, files and the executor."""
