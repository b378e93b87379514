"""SigLIP 2 image and text embeddings."""
