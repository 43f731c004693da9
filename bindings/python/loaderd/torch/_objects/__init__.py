"""Looks into the user's datasets and samplers, to know them again and to save them."""
