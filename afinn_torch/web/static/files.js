const SAMPLE_SIDE = 96;

// A copy in memory, because a browser refuses to send a file again once it has changed on disk.
export async function readChosen(chosen, maxMb) {
  if (chosen.size > maxMb * 1e6) return { fault: `${chosen.name} is larger than the limit of ${maxMb} MB` };
  try {
    return { file: new File([await chosen.arrayBuffer()], chosen.name) };
  } catch {
    return { fault: `${chosen.name} cannot be read; if it is a folder of photos, use afinn screen` };
  }
}

// A mask is all but wholly of two colours. Where the browser cannot decode the file, as with TIFF, its name decides.
export async function isMask(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  if (!bitmap) return /_(mask|segmentation)\.\w+$/i.test(file.name);
  const canvas = new OffscreenCanvas(SAMPLE_SIDE, SAMPLE_SIDE).getContext("2d");
  canvas.imageSmoothingEnabled = false;
  canvas.drawImage(bitmap, 0, 0, SAMPLE_SIDE, SAMPLE_SIDE);
  const counts = new Map();
  for (const pixel of new Uint32Array(canvas.getImageData(0, 0, SAMPLE_SIDE, SAMPLE_SIDE).data.buffer)) {
    const colour = pixel & 0xf8f8f8f8; // without JPEG's noise
    counts.set(colour, (counts.get(colour) ?? 0) + 1);
  }
  const [first, second = 0] = [...counts.values()].sort((a, b) => b - a);
  const rest = SAMPLE_SIDE ** 2 - first - second;
  return rest < second / 3 && rest < 0.03 * SAMPLE_SIDE ** 2;
}
