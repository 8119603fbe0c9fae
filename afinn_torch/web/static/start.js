// The server keeps nothing, so the photo is held here and sent again with each new mask or age.
import { isMask, readChosen } from "./files.js";
import { keepResultWhileBrowsing } from "./browsing.js";

const form = document.querySelector("form");
const { photo: photoInput, mask: maskInput, age } = form.elements;
const [message, result, removeMask, retry] = ["#message", "#result", "#remove-mask", "#retry"].map((id) => document.querySelector(id));
const held = { photo: null, mask: null, page: null };
let pending = new AbortController();

// Whatever happens next, the last result is gone, and a slow answer cannot appear under a later photo.
function begin(text, kind) {
  pending.abort();
  pending = new AbortController();
  result.replaceChildren();
  form.classList.toggle("has-photo", held.photo !== null);
  form.classList.toggle("has-mask", held.mask !== null);
  form.classList.remove("has-result", "failed");
  say(text, kind);
  scrollTo(0, 0);
  return pending.signal;
}

function say(text, kind) {
  message.textContent = text;
  message.className = kind;
}

function refuse(reason) {
  held.photo = held.mask = null;
  begin(`Not screened: ${reason}.`, "caution");
}

async function screen() {
  if (!held.photo) return;
  if (age && !age.validity.valid) return begin(`Not screened: the age must be a number of years from ${age.min} to ${age.max}, or left empty.`, "caution");
  const superseded = begin(`Measuring ${held.photo.name} …`, "busy");
  const body = new FormData();
  body.set("photo", held.photo);
  if (held.mask) body.set("mask", held.mask);
  if (age?.value) body.set("age", age.value);
  const { page, fault } = await ask(body, superseded);
  if (superseded.aborted) return;
  if (page) return show(page);
  begin(`Not screened: ${fault}.`, "caution");
  form.classList.add("failed");
  retry.focus();
}

async function ask(body, superseded) {
  const late = AbortSignal.timeout(1000 * form.dataset.patience);
  try {
    const response = await fetch(form.action, { method: "POST", body, signal: AbortSignal.any([superseded, late]) });
    if (response.ok) return { page: await response.text() };
    const refusal = await response.json().catch(() => ({}));
    return { fault: refusal.detail ?? `the server met an error (${response.status}); its terminal may say more` };
  } catch {
    if (late.aborted) return { fault: `the server has not answered in ${form.dataset.patience} seconds` };
    return { fault: "the server cannot be reached; check that afinn serve is still running" };
  }
}

function show(page) {
  const parsed = new DOMParser().parseFromString(page, "text/html");
  parsed.querySelector("footer").remove();
  result.replaceChildren(...parsed.querySelector("main").childNodes);
  held.page = page;
  form.classList.add("has-result");
  say(parsed.title, "unseen");
}

// `role` is "photo" or "mask". A dropped file has none, and is taken for what it looks like.
async function take(chosen, role) {
  const superseded = begin(`Reading ${chosen.name} …`, "busy");
  const { file, fault } = await readChosen(chosen, Number(form.dataset.maxMb));
  role ??= file && (await isMask(file)) ? "mask" : "photo";
  if (superseded.aborted) return;
  if (fault && role === "mask") return begin(`Not screened: ${fault}.`, "caution");
  if (fault) return refuse(fault);
  if (role === "mask" && !held.photo) return refuse(`${file.name} looks like a mask; give its photo first`);
  if (role === "photo" && held.photo && age) age.value = ""; // an age and a mask belong to one photo
  Object.assign(held, { mask: null, [role]: file });
  screen();
  if (role === "mask") removeMask.focus();
}

for (const input of [photoInput, maskInput]) {
  input.addEventListener("change", () => {
    const [chosen] = input.files;
    input.value = ""; // or choosing the same name again would go unnoticed
    if (chosen) take(chosen, input.name);
  });
}
removeMask.addEventListener("click", () => {
  held.mask = null;
  screen();
  maskInput.focus();
});
retry.addEventListener("click", () => {
  screen();
  photoInput.focus();
});
age?.addEventListener("change", screen);
form.noValidate = true;
form.addEventListener("submit", (event) => event.preventDefault());

document.querySelector("#print").addEventListener("click", () => print());
document.querySelector("#save").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([held.page], { type: "text/html" }));
  link.download = `${result.querySelector("[data-file-name]").dataset.fileName}.html`;
  link.click();
  URL.revokeObjectURL(link.href);
});

const visit = keepResultWhileBrowsing();
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("dragging");
});
document.addEventListener("dragleave", () => form.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("dragging");
  visit("/");
  const { files, items } = event.dataTransfer;
  const folder = [...items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (folder || files.length !== 1) return refuse("drop one photo at a time; for a folder of photos, use afinn screen");
  take(files[0], event.target.closest?.("#mask-choice") ? "mask" : undefined);
});
