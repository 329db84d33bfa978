"""What is asked beside the average effect: subgroups, doses and mediation."""
