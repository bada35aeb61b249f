// The map: outlines, place names, photos and regions.

import { $, ask, make, whenSettled } from "./ask.js";

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
// The world is drawn three times, so that what crosses 180° is seen whole.
const TURNS = [-360, 0, 360];
const REGION_OPACITY = [0.24, 0.15, 0.11, 0.08];

export const map = L.map("map", {
  minZoom: 1, maxZoom: 18, zoomSnap: 0.25, maxBounds: [[-89, -420], [89, 420]],
}).setView([25, 0], 2);
map.attributionControl.setPrefix("Leaflet").addAttribution("Natural Earth, GeoNames, NYC Planning");
L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);

function canvas(name, zIndex, clickable = false) {
  Object.assign(map.createPane(name).style, { zIndex, pointerEvents: clickable ? "" : "none" });
  return L.canvas({ pane: name, padding: 0.3, tolerance: 3 });
}

const ground = canvas("ground", 150);
const shapes = canvas("shapes", 350);
const points = canvas("points", 400, true);
const above = canvas("above", 650);
const [dots, towns, hits, outline, regions] = Array.from({ length: 5 }, () => L.layerGroup().addTo(map));

/** The copy of a longitude that is nearest the middle of the map. */
const near = (lon, middle = map.getCenter().lng) => lon + 360 * Math.round((middle - lon) / 360);

function polygons(geometry, style, renderer = shapes) {
  return L.featureGroup(TURNS.map((turn) => L.geoJSON(geometry, {
    ...style, renderer, interactive: false, coordsToLatLng: ([lon, lat]) => L.latLng(lat, lon + turn),
  })));
}

function dot({ id, lat, lon }, style) {
  return L.circleMarker([lat, near(lon)], { renderer: points, stroke: false, ...style })
    .on("click", () => map.fire("photo", { id }));
}

function replace(group, layers) {
  group.clearLayers();
  layers.forEach((layer) => group.addLayer(layer));
}

export async function showGround(basemap) {
  if (basemap) {
    const attribution = basemap.includes("openstreetmap.org") ? "© OpenStreetMap contributors" : "";
    L.tileLayer(basemap, { attribution, opacity: 0.75 }).addTo(map);
    return;
  }
  const land = { fillColor: "#faf9f5", fillOpacity: 1, color: "#c3c0b6", weight: 0.7 };
  const load = async (kind) => (await fetch(`outlines/${kind}`)).json();
  const [countries, states, boroughs] = await Promise.all(["countries", "states", "boroughs"].map(load));
  const [coarse, fine] = [polygons(countries, land, ground), L.layerGroup()];
  const pieces = [...states.features, ...boroughs.features].map((f) => [boxOf(f.geometry), f]);
  const redraw = () => {
    const closer = map.getZoom() >= 5;
    const view = map.wrapLatLngBounds(map.getBounds().pad(0.5));
    const seen = closer ? pieces.filter(([box]) => Math.abs(view.getCenter().lng) > 150 || view.intersects(box)) : [];
    replace(fine, seen.map(([, feature]) => polygons(feature, land, ground)));
    map.removeLayer(closer ? coarse : fine).addLayer(closer ? fine : coarse);
  };
  map.on("moveend", redraw);
  redraw();
}

function boxOf(geometry, middle) {
  const corners = geometry.coordinates.flat(geometry.type === "Polygon" ? 1 : 2);
  return L.latLngBounds(corners.map(([lon, lat]) => [lat, middle === undefined ? lon : near(lon, middle)]));
}

/** Frame a geometry, the short way round the Earth. */
export function frame(geometry) {
  const [plain, across] = [boxOf(geometry), boxOf(geometry, 180)];
  const width = (box) => box.getEast() - box.getWest();
  const shorter = width(across) < Math.min(width(plain) - 1e-6, 180) ? across : plain;
  map.fitBounds(shorter, { padding: [50, 50], maxZoom: 15 });
}

/** The largest towns whose names do not collide. */
function labels(listed) {
  const taken = [];
  return listed.flatMap(({ name, lat, lon, population }) => {
    const at = map.latLngToContainerPoint([lat, near(lon)]);
    const reach = L.point(name.length * 3.5 + 22, 20);
    const box = L.bounds(at.subtract(reach), at.add(reach));
    if (taken.length >= 45 || taken.some((other) => other.intersects(box))) return [];
    taken.push(box);
    const html = make("span", { className: population > 1e6 ? "large" : "" }, name);
    const icon = L.divIcon({ html, className: "town", iconSize: [0, 0] });
    return L.marker([lat, near(lon)], { icon, interactive: false, keyboard: false });
  });
}

let found = [];

export async function showView() {
  const box = map.wrapLatLngBounds(map.getBounds());
  const crosses = box.getWest() < -180 || box.getEast() > 180;
  const [west, east] = crosses ? [-180, 180] : [box.getWest(), box.getEast()];
  const view = await ask("view", { west, east, south: box.getSouth(), north: box.getNorth() });
  if (!view) return;
  const known = { radius: 1.8, fillColor: colour("known"), fillOpacity: 0.45 };
  const estimated = { radius: 2.6, fillColor: colour("estimated"), fillOpacity: 0.7 };
  replace(dots, view.dots.map((photo) => dot(photo, photo.known ? known : estimated)));
  const visible = view.towns.filter(({ lat, lon }) => map.getBounds().contains([lat, near(lon)]));
  replace(towns, labels(visible));
  showHits(found);
}
map.on("moveend", whenSettled(showView));

export function showHits(photos) {
  found = photos;
  const style = { radius: 3.6, fillColor: colour("hit"), fillOpacity: 0.9, stroke: true, color: "#fff", weight: 0.8 };
  replace(hits, photos.map((photo) => dot(photo, style)));
}

export function showOutline(geometry) {
  const style = { color: colour("hit"), weight: 1.5, fill: false };
  replace(outline, geometry ? [polygons(geometry, style)] : []);
}

/** An estimate's nested regions and its point, or nothing. */
export function showRegions(estimate) {
  if (estimate?.lat == null) return replace(regions, []);
  const color = colour("region");
  const nested = estimate.regions.map(({ geometry }, grade) =>
    polygons(geometry, { color, weight: 1.2, opacity: 0.8 - 0.15 * grade, fillOpacity: REGION_OPACITY[grade] }));
  const point = { renderer: above, radius: 7, color: "#fff", weight: 3, fillColor: color, fillOpacity: 1 };
  replace(regions, [...nested, ...TURNS.map((turn) => L.circleMarker([estimate.lat, estimate.lon + turn], point))]);
}

/** Let the user click out a polygon. Calls `done` with it, or with null; returns a way to stop. */
export function drawPolygon(done) {
  const corners = [];
  const style = { renderer: above, color: colour("hit"), weight: 2 };
  const sketch = L.polygon([], { ...style, dashArray: "5 5", fillOpacity: 0.08 });
  const group = L.layerGroup([sketch]).addTo(map);
  const touches = (corner, point) => corner && map.latLngToContainerPoint(corner).distanceTo(point) < 9;
  const events = {
    mousemove: ({ latlng }) => sketch.setLatLngs([...corners, latlng]),
    click({ latlng, containerPoint }) {
      if (touches(corners[0], containerPoint) || touches(corners.at(-1), containerPoint)) {
        if (corners.length >= 3) stop(true);
        return;
      }
      corners.push(latlng);
      L.circleMarker(latlng, { ...style, radius: 4, fillColor: "#fff", fillOpacity: 1 }).addTo(group);
    },
  };
  const onKey = ({ key }) => ["Enter", "Escape"].includes(key) && stop(key === "Enter");

  function stop(keep) {
    map.off(events).removeLayer(group);
    document.removeEventListener("keydown", onKey);
    $("map").classList.remove("drawing");
    // The second click of a closing double click must not zoom.
    setTimeout(() => map.doubleClickZoom.enable(), 400);
    const ring = [...corners, corners[0]];
    done(keep && corners.length >= 3 ? { type: "Polygon", coordinates: [ring.map((c) => [c.lng, c.lat])] } : null);
  }

  map.on(events).doubleClickZoom.disable();
  document.addEventListener("keydown", onKey);
  $("map").classList.add("drawing");
  $("map").focus();
  return stop;
}
