"""The towers on an NVIDIA GPU, through ONNX Runtime. Its modules need the extra `gpu`."""

import os

# ONNX Runtime reads this once, when it is imported. Otherwise it reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
