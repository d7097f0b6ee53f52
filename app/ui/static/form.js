// Compare, Classify and Inspect: send the choices to Python's `show`, and display what comes back.

let shown = { example: 0, file: null, face: 0, findFace: true };
let awaited = null; // the model that another stands in for, while its trunk downloads

function show(change = {}, model = root.dataset.switching ?? awaited ?? named?.model) {
  const sameModel = named && [named.model, awaited].includes(model);
  const wanted = { ...shown, ...(sameModel ? {} : { example: 0 }), ...change };
  const { file, ...fields } = wanted;
  const use = (reply) => {
    shown = wanted; // only now, so that a refused file is forgotten
    fill(reply, sameModel ? ["examples"] : []);
    name(reply.state);
    awaited = one("progress") ? reply.awaited : null;
    follow({ model: awaited }, () => show());
    all("[data-example]").forEach((button, number) => {
      button.ariaPressed = String(!shown.file && number === shown.example);
    });
  };
  latest(() => ask("show", { ...fields, model }, file), use, () => {
    name();
    if (faceSwitch) faceSwitch.checked = shown.findFace;
  });
}

on("change", "input[name=face]", () => show({ findFace: faceSwitch.checked, face: 0 }));
on("click", "[data-example]", (button) => show({ example: Number(button.dataset.example), file: null, face: 0 }));
on("click", "[data-face]", (button) => show({ face: Number(button.dataset.face) }));
onFile((file) => show({ file, face: 0 }));
watchMenu((key) => show({}, key), () => show());
