"""SigLIP 2 on transformers, ONNX Runtime and OpenVINO, as a peer for the other benchmarks.

transformers needs other versions of our dependencies, so this file runs in an environment of its
own (torch, transformers, pillow, onnx, onnxruntime, openvino, nncf). `peers` starts it there, and
they exchange lines of JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from siglip_engines import Engines, pixel_values

REFERENCE = "transformers float32"
CPU_ENGINES = (
    REFERENCE,
    *(f"ONNXRuntime {form}" for form in ("float32", "8-bit", "8-bit mixed", "8-bit blocks")),
    *(f"OpenVINO {form}" for form in ("float", "8-bit", "8-bit mixed", "8-bit weights")),
)
GPU_ENGINE = "transformers float16"
LEAST_COSINE = 0.995
"""To float32, on average. An engine that reaches the bar of our own 8 bits counts as accurate."""

_CALIBRATION_PICTURES = 32
_QUIET = dict.fromkeys(
    ["ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "NNCF_CI", "HF_HUB_DISABLE_TELEMETRY"],
    "1",
) | {"HF_HUB_OFFLINE": "1"}


def calibration_pictures(folder):
    """The last of the folder. The benchmarks measure its first."""
    return sorted(folder.iterdir())[-_CALIBRATION_PICTURES:]


def whole_checkpoint(model):
    """The model's folder, with the processor's settings, which Tagbridge does not download."""
    from huggingface_hub import snapshot_download

    from tagbridge_models.embedding.record import named_record
    from tagbridge_models.embedding.siglip2.checkpoint import locate
    from tagbridge_models.taggers.base import ignore_progress

    model = record.source if (record := named_record(model)) else model
    folder = locate(model, ignore_progress)
    if not Path(model).expanduser().is_dir():
        snapshot_download(model, revision=folder.name, allow_patterns="*_config.json")
    return folder


@contextmanager
def peers(python, model_folder, images, threads, kept=None, calibration=()):
    """Yields `ask(method, **arguments)`, which gives a `_Peers` method's result and its timing.

    Exported graphs stay in the folder `kept`.
    """
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "images.npz"), *images)
        command = [python, __file__, str(model_folder), folder, str(threads), kept or folder]
        command += calibration
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | _QUIET, **pipes) as process:

            def ask(method, **arguments):
                print(json.dumps([method, arguments]), file=process.stdin, flush=True)
                answer = process.stdout.readline()
                if not answer:
                    raise SystemExit(f"The peers failed under {python}: see the error above.")
                result, wall, cpu = json.loads(answer)
                return np.array(result), wall, cpu

            yield ask


def timed(work):
    """The result, the seconds that passed and the seconds of CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


class _Peers:
    def __init__(self, model_folder, folder, threads, kept, *calibration):
        self.model_folder, self.threads = model_folder, int(threads)
        self.images = [Image.fromarray(a) for a in np.load(Path(folder, "images.npz")).values()]
        settings = json.loads(Path(model_folder, "preprocessor_config.json").read_bytes())
        self.side = settings["size"]["height"]
        self.engines = Engines(model_folder, self.side, kept, calibration)
        self.engine = self.pool = None

    def load(self, engine, streams=1, batch=1):
        """Choose the engine for `embed` and `import_folder`, and warm it up.

        `streams` threads call it, each with `batch` pictures and its share of the cores.
        """
        self.engine, self.batch = self.engines.open(engine, self.threads, streams), batch
        self.pool, self.resizers = ThreadPoolExecutor(streams), ThreadPoolExecutor(self.threads)
        blank = np.zeros((batch, 3, self.side, self.side), np.float32)
        return _unit(self.pool.map(self.engine, [blank] * streams))

    def embed(self, copies=1):
        images = self.images * copies
        values = self.resizers.map(partial(pixel_values, side=self.side), images)
        groups = (
            np.stack([next(values) for _ in images[start : start + self.batch]])
            for start in range(0, len(images), self.batch)
        )
        return _unit(self.pool.map(self.engine, groups))

    def import_folder(self, photos, output, renditions):
        """Decode at the smallest scale that gives the preview, write the renditions, and embed.

        Each of `renditions` is a longest side and a JPEG quality, the preview's first.
        """

        def one(path):
            image = Image.open(path)
            scale = renditions[0][0] / max(image.size)
            image.draft("RGB", (round(image.width * scale), round(image.height * scale)))
            ImageOps.exif_transpose(image, in_place=True)
            for side, quality in renditions:
                image.thumbnail((side, side), reducing_gap=1.0)
                if side == renditions[0][0]:
                    values = pixel_values(image, self.side)
                image.save(Path(output, f"{path.stem}-{side}.jpg"), quality=quality)
            return self.pool.submit(self.engine, values[None]).result()

        with ThreadPoolExecutor(self.threads) as pool:
            return _unit(pool.map(one, sorted(Path(photos).iterdir())))

    def pictures(self):
        """As transformers' own processor and model embed them."""
        return _unit(self._tower(image).pooler_output.numpy() for image in self.images)

    def cells(self, side):
        """The pooling head again, on each window of a grid of `side` x `side`."""
        found = []
        for image in self.images:
            tokens = self._tower(image).last_hidden_state[0]
            size = round(len(tokens) ** 0.5) // side
            windows = tokens.reshape(side, size, side, size, -1).transpose(1, 2)
            windows = windows.reshape(side * side, size * size, -1)
            found.append(self._model.vision_model.head(windows).numpy())
        return _unit(found)

    def texts(self, texts):
        length = self._model.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "max_length": length, "truncation": True}
        tokens = self._processor.tokenizer(
            [t.lower() for t in texts], return_tensors="pt", **options
        )
        return _unit([self._model.text_model(tokens.input_ids).pooler_output.numpy()])

    def _tower(self, image):
        pixels = self._processor.image_processor([image], return_tensors="pt").pixel_values
        return self._model.vision_model(pixels)

    @cached_property
    def _model(self):
        import torch
        from transformers import AutoModel

        torch.set_num_threads(self.threads)
        model = AutoModel.from_pretrained(self.model_folder, dtype=torch.float32)
        return model.eval().requires_grad_(False)

    @cached_property
    def _processor(self):
        from transformers import AutoProcessor

        return AutoProcessor.from_pretrained(self.model_folder)


def _unit(batches):
    rows = np.concatenate(list(batches))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _serve():
    answers, sys.stdout = sys.stdout, sys.stderr
    served = _Peers(*sys.argv[1:])
    for line in sys.stdin:
        method, arguments = json.loads(line)
        result, wall, cpu = timed(partial(getattr(served, method), **arguments))
        print(json.dumps([result.tolist(), wall, cpu]), file=answers, flush=True)


if __name__ == "__main__":
    _serve()
