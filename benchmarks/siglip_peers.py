"""SigLIP 2 on transformers and ONNX Runtime, for parity.py and embedding.py.

transformers needs other versions of our dependencies, so this file runs in an environment of its
own (torch, transformers, pillow, onnx, onnxscript, onnxruntime). `peers` starts it there, and they
exchange lines of JSON.
"""

import copy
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
from PIL import Image

_QUIET = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}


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
def peers(python, model_folder, images, threads):
    """Yields `ask(method, **arguments)`, which gives a `_Peers` method's result and its timing."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "images.npz"), *images)
        command = [python, __file__, str(model_folder), folder, str(threads)]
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
    def __init__(self, model_folder, folder, threads):
        import torch
        from transformers import AutoModel, AutoProcessor

        torch.set_num_threads(int(threads))
        torch.set_grad_enabled(False)
        self.threads, self.folder = int(threads), Path(folder)
        self.model = AutoModel.from_pretrained(model_folder, dtype=torch.float32).eval()
        self.processor = AutoProcessor.from_pretrained(model_folder)
        self.images = [Image.fromarray(a) for a in np.load(self.folder / "images.npz").values()]

    def transformers(self, batch):
        return _unit(
            self.model.vision_model(self._pixels(start, batch, "pt")).pooler_output.numpy()
            for start in range(0, len(self.images), batch)
        )

    def transformers_on_gpu(self, batch, copies):
        """In half precision, while all threads prepare the next batches."""
        starts = [*range(0, len(self.images), batch)] * copies
        with ThreadPoolExecutor(self.threads) as pool:
            return _unit(
                self._half(pixels.to("cuda").half()).pooler_output.float().cpu().numpy()
                for pixels in pool.map(lambda start: self._pixels(start, batch, "pt"), starts)
            )

    def cells(self, side):
        """The pooling head again, on each window of a grid of `side` x `side`."""
        tower, found = self.model.vision_model, []
        for start in range(len(self.images)):
            tokens = tower(self._pixels(start, 1, "pt")).last_hidden_state[0]
            size = round(len(tokens) ** 0.5) // side
            windows = tokens.reshape(side, size, side, size, -1).transpose(1, 2)
            found.append(tower.head(windows.reshape(side * side, size * size, -1)).numpy())
        return _unit(found)

    def onnxruntime(self, batch):
        return _unit(
            self._session.run(None, {"pixels": self._pixels(start, batch, "np")})[1]
            for start in range(0, len(self.images), batch)
        )

    def texts(self, texts):
        length = self.model.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "max_length": length, "truncation": True}
        tokens = self.processor.tokenizer(
            [t.lower() for t in texts], return_tensors="pt", **options
        )
        return _unit([self.model.text_model(tokens.input_ids).pooler_output.numpy()])

    def _pixels(self, start, count, kind):
        images = self.images[start : start + count]
        return self.processor.image_processor(images, return_tensors=kind).pixel_values

    @cached_property
    def _half(self):
        return copy.deepcopy(self.model.vision_model).half().to("cuda")

    @cached_property
    def _session(self):
        import onnxruntime
        import torch

        path = self.folder / "vision.onnx"
        torch.onnx.export(
            self.model.vision_model,
            (self._pixels(0, 2, "pt"),),
            path,
            input_names=["pixels"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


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
