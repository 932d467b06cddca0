"use strict";

const heldPictures = document.querySelectorAll('script[type="text/plain"]');

// Made once for each picture: a data address would be parsed again for every snippet.
function addressOf(view) {
  if (!view.link) {
    const bytes = Uint8Array.from(atob(heldPictures[view.held_as].textContent), (letter) => letter.charCodeAt(0));
    view.link = URL.createObjectURL(new Blob([bytes]));
  }
  return view.link;
}

// The zoom and shift that show a box and its surroundings in the middle of a frame.
function framing([x0, y0, x1, y1], width, height, leastSpan) {
  const zoom = Math.min(width, height) / Math.max(leastSpan, 1.8 * (x1 - x0), 1.8 * (y1 - y0));
  return { zoom, x: width / 2 - (zoom * (x0 + x1 + 1)) / 2, y: height / 2 - (zoom * (y0 + y1 + 1)) / 2 };
}

function transformOf({ zoom, x, y }) {
  return `translate(${x}px, ${y}px) scale(${zoom})`;
}

class Viewer {
  constructor(figure, views) {
    this.views = views;
    [this.frame, this.sheet, this.image, this.chosen, this.menu] = [".viewer", ".sheet", "img", ".chosen", "select"].map(
      (selector) => figure.querySelector(selector),
    );
    figure.hidden = !views.length;
    views.forEach((view) => this.menu.add(new Option(view.name)));
    this.menu.onchange = () => this.show(this.menu.selectedIndex);
    this.image.onload = () => this.chosen.hidden && this.fit();
    this.frame.ondblclick = () => this.fit();
    this.frame.onpointerdown = (event) => this.frame.setPointerCapture(event.pointerId);
    this.frame.onpointermove = (event) => {
      const { zoom, x, y } = this.place;
      if (event.buttons) this.move({ zoom, x: x + event.movementX, y: y + event.movementY });
    };
    this.frame.addEventListener("wheel", (event) => this.zoomAt(event), { passive: false });
    this.place = { zoom: 1, x: 0, y: 0 };
    if (views.length) this.show(0);
  }

  show(index, box) {
    this.menu.selectedIndex = index;
    this.image.src = addressOf(this.views[index]);
    this.chosen.hidden = !box;
    if (!box) return;
    const [x0, y0, x1, y1] = box;
    this.chosen.style.cssText = `left:${x0 - 1.5}px; top:${y0 - 1.5}px; width:${x1 - x0 + 4}px; height:${y1 - y0 + 4}px`;
    this.move(framing(box, this.frame.clientWidth, this.frame.clientHeight, 200));
  }

  fit() {
    const { clientWidth, clientHeight } = this.frame, { naturalWidth, naturalHeight } = this.image;
    const zoom = Math.min(clientWidth / naturalWidth, clientHeight / naturalHeight);
    this.move({ zoom, x: (clientWidth - zoom * naturalWidth) / 2, y: (clientHeight - zoom * naturalHeight) / 2 });
  }

  zoomAt(event) {
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect(), { zoom, x, y } = this.place;
    const [u, v, factor] = [event.clientX - left, event.clientY - top, event.deltaY < 0 ? 1.25 : 0.8];
    this.move({ zoom: zoom * factor, x: u - (u - x) * factor, y: v - (v - y) * factor });
  }

  move(place) {
    this.place = place;
    this.sheet.style.transform = transformOf(place);
    this.sheet.style.setProperty("--zoom", place.zoom);
  }
}
