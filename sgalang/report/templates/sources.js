// Offers each embedded source as a file, so that a reader can run and change it.
addEventListener("DOMContentLoaded", () => {
  const line = document.getElementById("sources");
  const { sources } = JSON.parse(document.getElementById("sga-record").textContent);
  for (const [path, text] of Object.entries(sources)) {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    const download = path.split("/").pop();
    line.append(Object.assign(document.createElement("a"), { href, download, text: path }), " ");
  }
  line.hidden = false;
});
