"""The image tower on other runtimes, each made with that runtime's own tools. For siglip_peers.py.

An engine turns (batch, 3, side, side) into the pictures' vectors, and threads may share it. Graphs
are exported and quantised on first use, and kept in a folder.

Rounding every layer to 8 bits damages this model. So each runtime also gets the usual remedies:
blocks of values with a scale each, and leaving the sensitive layers in float32.
"""

import re
import tempfile
import threading
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

_SENSITIVE = r".*(layers\.0\b|fc2|head|embeddings).*"
"""The first block, the layers after GELU, and the two ends."""


def pixel_values(image, side):
    """What transformers' image processor gives, in a fraction of its time."""
    square = np.asarray(image.resize((side, side), Image.Resampling.BILINEAR), np.float32)
    return square.transpose(2, 0, 1) / np.float32(127.5) - np.float32(1)


class Engines:
    def __init__(self, model_folder, side, kept, calibration):
        """`calibration` are the paths of pictures that are not among those measured."""
        self._model_folder, self._side = model_folder, side
        self._kept, self._calibration = Path(kept), calibration

    def open(self, name, threads, streams):
        """`streams` callers will share the `threads`."""
        runtime, form = name.split(maxsplit=1)
        return getattr(self, f"_{runtime.lower()}")(form, threads, streams)

    @cached_property
    def tower(self):
        from transformers import SiglipVisionModel

        return SiglipVisionModel.from_pretrained(self._model_folder).float().eval()

    def _transformers(self, form, threads, streams):
        import copy

        import torch

        tower = {"float32": lambda: self.tower, "float16": lambda: copy.deepcopy(self.tower).half()}
        device = "cuda" if form == "float16" else "cpu"
        model = tower[form]().to(device)

        @torch.inference_mode()
        def run(pixels):
            torch.set_num_threads(threads // streams)
            values = torch.from_numpy(pixels).to(device).to(model.dtype)
            return model(values).pooler_output.float().cpu().numpy()

        return run

    def _onnxruntime(self, form, threads, streams):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads // streams
        session = onnxruntime.InferenceSession(self._onnx(form), options, ["CPUExecutionProvider"])
        return lambda pixels: session.run(None, {"pixels": pixels})[0]

    def _openvino(self, form, threads, streams):
        """At its default precision, which is bfloat16 where the processor has it."""
        import openvino as ov

        options = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams}
        model, own = ov.Core().compile_model(self._ir(form), "CPU", options), threading.local()

        def run(pixels):
            if not hasattr(own, "request"):
                own.request = model.create_infer_request()
            return own.request.infer([pixels])[0]

        return run

    def _onnx(self, form):
        write = {
            "float32": self._export_onnx,
            "8-bit": partial(self._quantise_onnx, spare=False),
            "8-bit mixed": partial(self._quantise_onnx, spare=True),
            "8-bit blocks": self._quantise_onnx_blocks,
        }
        return self._file(f"onnx {form}", "tower.onnx", write[form])

    def _ir(self, form):
        write = {
            "float": self._export_ir,
            "8-bit": partial(self._quantise_ir, spare=False),
            "8-bit mixed": partial(self._quantise_ir, spare=True),
            "8-bit weights": self._compress_ir,
        }
        return self._file(f"openvino {form}", "tower.xml", write[form])

    def _file(self, form, name, write):
        folder = self._kept / Path(self._model_folder).name / form.replace(" ", "-")
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                Path(scratch, "new").mkdir()
                write(str(Path(scratch, "new", name)))
                Path(scratch, "new").rename(folder)
        return str(folder / name)

    def _traceable(self):
        import torch

        class Pooled(torch.nn.Module):
            def __init__(self, tower):
                super().__init__()
                self.tower = tower

            def forward(self, pixels):
                return self.tower(pixels).pooler_output

        return Pooled(self.tower).eval(), torch.zeros(2, 3, self._side, self._side)

    def _export_onnx(self, path):
        import torch

        model, example = self._traceable()
        names = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "batch"}}}
        torch.onnx.export(model, (example,), path, dynamo=False, opset_version=20, **names)

    def _quantise_onnx(self, path, spare):
        """7-bit weights, as its manual advises for processors without VNNI."""
        import onnx
        from onnxruntime.quantization import quantize_dynamic

        model = onnx.load(self._onnx("float32"))
        spared = [n.name for n in model.graph.node if spare and re.match(_SENSITIVE, n.name)]
        quantize_dynamic(
            model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=spared
        )

    def _quantise_onnx_blocks(self, path):
        """Weights and activations both in 8 bits, with a scale for each 128 values."""
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantiser = MatMulNBitsQuantizer(
            self._onnx("float32"), bits=8, block_size=128, is_symmetric=True, accuracy_level=4
        )
        quantiser.process()
        quantiser.model.save_model_to_file(path)

    def _export_ir(self, path):
        import openvino as ov

        model, example = self._traceable()
        graph = ov.convert_model(model, example_input=example, input=[-1, *example.shape[1:]])
        ov.save_model(graph, path, compress_to_fp16=False)

    def _quantise_ir(self, path, spare):
        """NNCF's recipe for transformers, which includes SmoothQuant."""
        import nncf
        import openvino as ov

        pictures = (Image.open(file).convert("RGB") for file in self._calibration)
        samples = [pixel_values(picture, self._side)[None] for picture in pictures]
        spared = nncf.IgnoredScope(patterns=[_SENSITIVE, ".*scaled_dot_product_attention.*"])
        graph = nncf.quantize(
            ov.Core().read_model(self._ir("float")),
            nncf.Dataset(samples),
            subset_size=len(samples),
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=spared if spare else None,
        )
        ov.save_model(graph, path, compress_to_fp16=False)

    def _compress_ir(self, path):
        """With VNNI, OpenVINO then rounds the activations too, in blocks."""
        import nncf
        import openvino as ov

        graph = nncf.compress_weights(ov.Core().read_model(self._ir("float")))
        ov.save_model(graph, path, compress_to_fp16=False)
