"""Runs the user's dataset and collate_fn, in a worker or in the trainer."""
