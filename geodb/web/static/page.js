// The panel: placing tags, finding photos, and one photo's card.

import { $, ask, forget, make, whenSettled } from "./ask.js";
import * as drawn from "./map.js";

const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 2 });
const distance = (metres) => (metres < 995 ? `${figure(metres)} m` : `${figure(metres / 1000)} km`);
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const faint = (text) => make("p", { className: "faint" }, text);
const sureness = ({ radius_m }) => `within ${distance(radius_m)}, 9 times in 10`;

let typed = null;
let polygon = null;
let stopDrawing = null;

async function locate() {
  forget("locate");
  const tags = $("tags").value.trim();
  const found = tags && await ask("locate", { tags });
  if (found === null) return;
  typed = found || null;
  $("estimate").replaceChildren(...(found ? describe(found) : []));
  closePhoto();
  if (found.lat != null) drawn.frame(found.regions[2].geometry);
}

function describe(found) {
  const ignored = found.terms.filter((term) => term.ignored);
  const aside = ignored.length ? [faint(`Ignored: ${ignored.map((t) => `${t.term} (${t.ignored})`).join(", ")}`)] : [];
  if (found.lat == null) return [make("h3", {}, "No evidence"), faint("Nothing here points to a place."), ...aside];
  return [
    make("h3", {}, found.place ?? "Far from any town"),
    faint(`${found.lat.toFixed(4)}, ${found.lon.toFixed(4)} · ${sureness(found)}`),
    make("div", { className: "regions" }, ...found.regions.map(({ confidence, area_km2 }, grade) =>
      make("div", {}, make("i", { className: `grade-${grade}` }), make("b", {}, percent(confidence)), `${figure(area_km2)} km²`))),
    make("table", { className: "terms" }, ...found.terms.filter((term) => !term.ignored).map(termRow)),
    ...aside,
  ];
}

function termRow({ term, part, place, radius_m }) {
  const bar = make("div", { className: part < 0 ? "bar against" : "bar" });
  bar.style.width = percent(Math.abs(part));
  const alone = place ? `Alone: ${place}, within ${distance(radius_m)}` : "";
  return make("tr", { title: alone },
    make("td", {}, term), make("td", {}, bar), make("td", { className: "number" }, percent(part)),
    make("td", { className: "faint" }, place?.split(",")[0]));
}

function search() {
  return {
    place: polygon ?? $("place").value.trim(),
    measure: document.querySelector("[name=measure]:checked").value,
    threshold: $("threshold").valueAsNumber,
    estimated: !$("known").checked,
  };
}

let latestSearch = null;

async function find(reframe = false) {
  forget("find");
  const asked = latestSearch = search();
  const found = asked.place && await ask("find", asked);
  if (asked !== latestSearch) return;
  const { total = 0, hits = [], listed = 0, outline = null } = found || {};
  const partly = total > hits.length ? ` (${hits.length.toLocaleString("en")} drawn)` : "";
  $("outcome").hidden = !found;
  $("count").textContent = counted(total, "photo") + partly;
  $("hits").replaceChildren(...hits.slice(0, listed).map(({ id, value, text }) =>
    make("li", {}, make("button", { onclick: () => openPhoto(id, true) },
      make("span", { className: "number" }, value.toFixed(2)), make("span", { className: "text" }, text)))));
  if (total > listed) $("hits").append(make("li", {}, faint(`The download has all ${counted(total, "photo")}.`)));
  drawn.showOutline(outline);
  drawn.showHits(hits);
  if (reframe && outline) drawn.frame(outline);
}

function toggleDrawing() {
  if (stopDrawing) return stopDrawing(true);
  const show = (drawing) => {
    $("draw").setAttribute("aria-pressed", drawing);
    $("hint").hidden = !drawing;
  };
  show(true);
  stopDrawing = drawn.drawPolygon((shape) => {
    stopDrawing = null;
    show(false);
    if (!shape) return;
    polygon = shape;
    $("place").value = "";
    find();
  });
}

async function download() {
  const file = await ask("download", search(), "blob");
  if (!file) return;
  const link = make("a", { href: URL.createObjectURL(file), download: "photos.csv" });
  link.click();
  URL.revokeObjectURL(link.href);
}

async function openPhoto(id, reframe) {
  const photo = await ask("photo", { id });
  if (!photo) return;
  const how = photo.located === "known" ? "Known location" : `Estimated ${sureness(photo)}`;
  $("photo").replaceChildren(make("div", {},
    make("button", { onclick: closePhoto, ariaLabel: "Close" }, "×"),
    make("h3", {}, photo.title || photo.ref || "Untitled"),
    photo.place && make("p", {}, photo.place),
    faint(how),
    ...photo.tags.filter(Boolean).map((tag) => make("span", { className: "tag" }, tag)),
    /^https?:\/\//i.test(photo.url) && make("a", { href: photo.url, target: "_blank", rel: "noreferrer" }, "Open the photo")));
  $("photo").hidden = false;
  drawn.showRegions(photo);
  if (reframe && photo.regions.length) drawn.frame(photo.regions[2].geometry);
}

function closePhoto() {
  $("photo").hidden = true;
  drawn.showRegions(typed);
}

function pickPlace() {
  polygon = null;
  find(true);
}

const findSoon = whenSettled(find);
$("tags").oninput = whenSettled(locate);
$("place").onchange = pickPlace;
$("place").oninput = () => $("place").value || pickPlace();
$("measures").onchange = $("known").onchange = findSoon;
$("threshold").oninput = () => {
  $("least").value = $("threshold").valueAsNumber.toFixed(2);
  findSoon();
};
$("draw").onclick = toggleDrawing;
$("download").onclick = download;
drawn.map.on("photo", ({ id }) => stopDrawing || openPhoto(id, false));
addEventListener("hashchange", () => location.reload());

const start = await ask("start");
if (start) {
  const [west, south, east, north] = start.box;
  drawn.map.fitBounds([[south, west], [north, east]], { padding: [30, 30], maxZoom: 13, animate: false });
  $("collection").textContent = start.synthetic ? "Synthetic sample" : "";
  $("places").replaceChildren(...start.places.map((value) => make("option", { value })));
  $("examples").replaceChildren(...start.examples.map((tag) =>
    make("button", { onclick: () => { $("tags").value = tag; locate(); } }, tag)));
  drawn.showView();
  await drawn.showGround(start.basemap);
  document.body.dataset.ready = "";
}
