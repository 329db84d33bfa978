"""What is to blame: for an unusual value, for a shift, for a node's variation, for a poor fit."""
