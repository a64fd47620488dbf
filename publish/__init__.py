"""Publishing a dataset folder to the Hugging Face Hub."""
