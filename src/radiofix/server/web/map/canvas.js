// A canvas that covers the map, and the strokes that painters share.

import { colours } from "../core/theme.js";
import { L, map, pixelsPerMetre } from "./leaflet.js";

const MOST_PIXEL_RATIO = 2; // a finer canvas costs frames and looks the same

/** `paint(context, view)` returns true to be called again in the next frame. The result asks for a repaint. */
export function canvasLayer(name, zIndex, paint) {
  const pane = map.createPane(name);
  Object.assign(pane.style, { zIndex, pointerEvents: "none" });
  const canvas = pane.appendChild(document.createElement("canvas"));
  const context = canvas.getContext("2d");
  let frame = null;

  function draw() {
    cancelAnimationFrame(frame);
    frame = null;
    const { x: width, y: height } = map.getSize();
    if (!width || !height) return;
    const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    const size = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== size.width || canvas.height !== size.height) {
      Object.assign(canvas, size);
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width, height);
    context.lineJoin = context.lineCap = "round";
    const scale = pixelsPerMetre();
    const corner = map.getPixelBounds().min;
    const view = {
      width,
      height,
      scale,
      ratio,
      isSmall: width < 500,
      x: (x) => x * scale - corner.x,
      y: (y) => -y * scale - corner.y,
    };
    if (paint(context, view)) repaint();
  }

  function repaint() {
    frame ??= requestAnimationFrame(draw);
  }

  map.on("move resize", repaint).on("zoom viewreset", draw);
  return repaint;
}

export function trace(context, view, points) {
  context.beginPath();
  for (const { x, y } of points) context.lineTo(view.x(x), view.y(y));
}

export function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

/** Fill and stroke the current path. */
export function ink(context, { fill, stroke, width = 1, alpha = 1, dash = [] }) {
  context.globalAlpha = alpha;
  if (fill) {
    context.fillStyle = fill;
    context.fill();
  }
  if (stroke) {
    Object.assign(context, { strokeStyle: stroke, lineWidth: width });
    context.setLineDash(dash);
    context.stroke();
  }
  context.globalAlpha = 1;
}

export function setFont(context, weight, pixels, textAlign = "left") {
  Object.assign(context, {
    font: `${weight} ${pixels}px ${colours.font}`,
    textAlign,
    textBaseline: "middle",
  });
}

export const shortened = (text) => (text.length > 22 ? `${text.slice(0, 10)}…${text.slice(-10)}` : text);
