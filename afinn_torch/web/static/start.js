// The photo stays in the form, so that adding a mask sends it again: the server keeps nothing.
const form = document.querySelector("form");
const { photo, mask } = form.elements;
const message = document.querySelector("#message");
const result = document.querySelector("#result");
let pending = new AbortController();

function say(text, kind = "") {
  message.textContent = text;
  message.className = kind;
}

async function screen() {
  pending.abort(); // a slow answer must not appear under a later photo
  pending = new AbortController();
  const { signal } = pending;
  result.replaceChildren();
  form.classList.toggle("has-photo", photo.files.length > 0);
  form.classList.toggle("has-mask", mask.files.length > 0);
  if (!photo.files.length) return say("");
  const size = [...photo.files, ...mask.files].reduce((total, file) => total + file.size, 0);
  if (size > form.dataset.maxMb * 1e6) return say(`The upload is larger than the limit of ${form.dataset.maxMb} MB.`, "caution");

  say(`Measuring ${photo.files[0].name} …`, "busy");
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form), signal });
    if (!response.ok) return say(`Not screened: ${(await response.json()).detail}.`, "caution");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    page.querySelector("footer").remove();
    result.replaceChildren(...page.querySelector("main").childNodes);
    say(page.title, "unseen");
  } catch {
    if (!signal.aborted) say("Not screened: the server gave no answer. Is afinn serve still running?", "caution");
  }
}

function dropMask() {
  mask.value = "";
  screen();
}

photo.addEventListener("change", dropMask); // a mask belongs to one photo
mask.addEventListener("change", screen);
document.querySelector("#remove-mask").addEventListener("click", dropMask);

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("dragging");
});
document.addEventListener("dragleave", () => form.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("dragging");
  const { files } = event.dataTransfer;
  if (files.length !== 1) return say("Drop one file at a time. For a folder of photos, use afinn screen.", "caution");
  const input = event.target.closest?.("#mask-choice") ? mask : photo;
  input.files = files;
  input.dispatchEvent(new Event("change"));
});
