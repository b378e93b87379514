"""The one place that imports OpenVINO, which otherwise reports each import to Intel."""

import os

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as ov
import openvino.opset13 as ops

__all__ = ["ops", "ov"]
