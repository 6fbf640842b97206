// Offers the embedded sources, so that a reader can run and change them. Several make one zip file.
function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

// Stored, not compressed. All numbers are little-endian, and the date is the format's first.
function zipped(files) {
  const short = (...numbers) => numbers.flatMap((number) => [number & 255, (number >>> 8) & 255]);
  const long = (...numbers) => numbers.flatMap((number) => short(number, number >>> 16));
  const [entries, directory] = [[], []];
  const size = (parts) => parts.reduce((sum, part) => sum + part.length, 0);
  for (const [name, text] of files.map((pair) => pair.map((each) => new TextEncoder().encode(each)))) {
    const facts = [...short(20, 0x800, 0, 0, 33), ...long(crc32(text), text.length, text.length), ...short(name.length, 0)];
    directory.push([...long(0x02014b50), ...short(20), ...facts, ...short(0, 0, 0), ...long(0, size(entries))], name);
    entries.push([...long(0x04034b50), ...facts], name, text);
  }
  const end = [...long(0x06054b50), ...short(0, 0, files.length, files.length), ...long(size(directory), size(entries)), ...short(0)];
  return [...entries, ...directory, end].map((part) => Uint8Array.from(part));
}

addEventListener("DOMContentLoaded", () => {
  const line = document.getElementById("sources");
  const { main, sources } = JSON.parse(document.getElementById("sga-record").textContent);
  // An import from a folder above needs the model to lie as deep.
  const depth = Math.max(...Object.keys(sources).map((path) => path.split("../").length - 1));
  const placed = (path) => "model/".repeat(depth - (path.split("../").length - 1)) + path.replaceAll("../", "");
  const files = Object.entries(sources).map(([path, text]) => [placed(path), text]);
  const [parts, download] = files.length > 1 ? [zipped(files), main.replace(/(\.sga)?$/, ".zip")] : [[files[0][1]], main];
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  line.append(Object.assign(document.createElement("a"), { href, download, text: download }));
  line.hidden = false;
});
