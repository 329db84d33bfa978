"""From a question about an effect to an estimate and a verdict."""
