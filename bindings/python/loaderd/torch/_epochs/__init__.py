"""How a loader goes through its epochs, in the trainer."""
