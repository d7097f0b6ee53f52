// Compare and Classify: send the choices to Python's `show`, and display what comes back.

tab = {
  load({ model, picture, face, findFace }) {
    const fields = { model, face, findFace, example: picture.example };
    return picture.file ? askAbout(picture, "show", fields) : ask("show", fields, { patience: 2 * PATIENCE });
  },
  draw() {
    drawMenu();
    if (!loaded) return;
    fill(loaded.slots);
    follow({ model: shown.model }, sync); // another model stands in, while this one's trunk downloads
    const examples = loaded.examples.map((each, number) => ({ ...each, ...example(number) }));
    drawThumbs(one(".starts"), [...uploads.map((upload) => ({ ...upload, upload })), ...examples], state.picture.id);
    drawFaces(loaded.faces.map((thumbnail) => ({ thumbnail })), loaded.findsFaces, "Choose one:");
  },
  carry(option, old) {
    const picture = carried(state.picture, option, old, 0);
    return picture === state.picture ? {} : { picture, face: 0 };
  },
  newer: sync,
};

on("click", ".starts .thumb", ({ picture }) => change({ picture: picture.upload ?? picture, face: 0 }));
onUpload((picture) => ({ picture, face: 0 }));
watchMenu({ picture: example(0), face: 0, findFace: true });
