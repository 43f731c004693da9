"""What Lightning, Accelerate and Hugging Face's libraries need of a loader."""
