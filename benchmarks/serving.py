"""How soon a warm `afinn serve` answers a 6-megapixel photo, beside merely decoding it. Prints Markdown.

AFINN_DATA=... python benchmarks/serving.py
"""

import io
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from PIL import Image

AT_ONCE = 8


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(client: httpx.Client, photos: list[bytes]) -> dict[str, list[float]]:
    def post(path: str, photo: bytes) -> None:
        client.post(path, files={"photo": photo}).raise_for_status()

    jobs = {
        "Pillow decodes the whole photo": lambda photo: Image.open(io.BytesIO(photo)).load(),
        "JSON answer": partial(post, "/api/screen"),
        "page with its pictures": partial(post, "/screen"),
    }
    times = {name: [seconds(partial(job, photo)) for photo in photos] for name, job in jobs.items()}
    with ThreadPoolExecutor(AT_ONCE) as threads:
        uploads = [threads.submit(seconds, partial(post, "/screen", photo)) for photo in photos[:AT_ONCE]]
        browsing = []
        while wait(uploads, timeout=0.05).not_done:
            browsing.append(seconds(partial(client.get, "/rules")))
    return times | {f"page, {AT_ONCE} uploads at once": [own.result() for own in uploads], "rules meanwhile": browsing}


def main() -> None:
    photos = [path.read_bytes() for path in sorted(Path(os.environ["AFINN_DATA"], "full-size", "images").iterdir())]
    command = [sys.executable, "-m", "afinn_torch.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with httpx.Client(base_url=server.stdout.readline().split()[2], timeout=60, trust_env=False) as client:
                times = measure(client, photos)
        finally:
            server.terminate()
    decoding = median(next(iter(times.values())))
    print("| | median, ms | slowest, ms | times decoding |\n|---|---|---|---|")
    for name, own in times.items():
        print(f"| {name} | {1000 * median(own):.0f} | {1000 * max(own):.0f} | {median(own) / decoding:.1f} |")


if __name__ == "__main__":
    main()
