const METRES_A_DEGREE = 111_195;

class Track {
  // Each contact is { index, lat, lon }.
  constructor(figure, tracks, contacts, onChoose) {
    const all = [...tracks.flat(), ...contacts.map(({ lat, lon }) => [lat, lon])];
    figure.hidden = !all.length;
    this.canvas = figure.querySelector("canvas");
    if (figure.hidden) return;
    const [lat0, lon0] = all[0], side = this.canvas.width;
    const metres = ([lat, lon]) => [
      (((lon - lon0 + 540) % 360) - 180) * Math.cos((lat0 * Math.PI) / 180) * METRES_A_DEGREE,
      (lat0 - lat) * METRES_A_DEGREE,
    ];
    const [low, high] = [Math.min, Math.max].map((pick) =>
      all.map(metres).reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]),
    );
    this.scale = (0.85 * side) / Math.max(high[0] - low[0], high[1] - low[1], 10);
    const pixel = (place) => metres(place).map((m, axis) => side / 2 + (m - (low[axis] + high[axis]) / 2) * this.scale);
    this.lines = tracks.map((track) => track.map(pixel));
    this.dots = contacts.map(({ index, lat, lon }) => ({ index, at: pixel([lat, lon]) }));
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = ({ at }) => Math.hypot(at[0] - offsetX, at[1] - offsetY);
      const near = this.dots.filter((dot) => distance(dot) < 15).sort((a, b) => distance(a) - distance(b));
      if (near.length) onChoose(near[0].index);
    };
  }

  draw(verdicts, current) {
    if (!this.lines) return;
    const pen = this.canvas.getContext("2d"), side = this.canvas.width;
    const bar = 10 ** Math.floor(Math.log10(side / 2.5 / this.scale));
    pen.clearRect(0, 0, side, side);
    pen.strokeStyle = pen.fillStyle = "#55606e";
    pen.font = "12px sans-serif";
    pen.fillText(`${bar} m`, 12, side - 18);
    for (const line of [...this.lines, [[12, side - 12], [12 + bar * this.scale, side - 12]]]) {
      pen.beginPath();
      line.forEach(([x, y]) => pen.lineTo(x, y));
      pen.stroke();
    }
    const colours = { accepted: "#1d8a3a", rejected: "#c4c9d0" };
    for (const { index, at } of this.dots) {
      const radius = index === current ? 6 : 3.5;
      pen.fillStyle = index === current ? "#ff3df0" : (colours[verdicts[index]] ?? "#d96c00");
      pen.fillRect(at[0] - radius, at[1] - radius, 2 * radius, 2 * radius);
    }
  }
}
