"""The SigLIP 2 family: its checkpoints, inputs and graphs."""
