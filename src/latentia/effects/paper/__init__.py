"""An answer as a paper needs it: tables, and a paragraph of methods."""
