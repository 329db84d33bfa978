"""How far each edge and mark of a learned PAG can be believed."""
