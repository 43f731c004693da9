"""`loaderd.verify` for datasets whose samples Python makes."""
