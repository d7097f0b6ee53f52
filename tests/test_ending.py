"""A command ends with its runs side by side, a contact sheet, and the next command."""

import numpy as np
import torch
from PIL import Image

import icp
from icp.publishing.contact_sheet import CAPTION, contact_sheet


def test_one_table_has_icp_beside_its_baseline(discs, tmp_path, capsys):
    out = tmp_path / "my runs"
    models = icp.train("folder", data=discs, out=out, preset="quick", steps=1, image_size=8)
    said = capsys.readouterr().err
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in said.splitlines() if line.startswith("|")]
    assert rows[0] == ["", "MSE (lower is better)", "SSIM (higher is better)"]
    assert rows[2:] == [
        [each.full_name, f"{each.metrics['mse']:.4f}", f"{each.metrics['ssim']:.3f}"] for each in models
    ]
    assert said.endswith(f"icp-app --models '{out}' --data {discs}\n")
    assert f"{out}/icp/seed-0/contact-sheet.png shows" in said and (out / "icp/seed-0/contact-sheet.png").exists()


def test_the_contact_sheet_has_the_pictures_and_under_them_their_reconstructions(autoencoder, discs):
    model = icp.load(autoencoder)
    pictures = model.prepare(sorted(discs.glob("*/0.png")))
    sheet = contact_sheet({"β-VAE": model}, pictures, "test")

    def first_of(row):
        top = row * (96 + CAPTION) + CAPTION
        cell = sheet.crop((0, top, 96, top + 96)).resize((16, 16), Image.Resampling.NEAREST)
        return torch.tensor(np.asarray(cell)).permute(2, 0, 1) / 255

    last = sheet.height // (96 + CAPTION) - 1
    wanted = [pictures[0], model.decode(model.encode(pictures))[0], model.decode(model.sample(9, seed=0))[0]]
    torch.testing.assert_close([first_of(row) for row in (0, 1, last)], wanted, atol=0.01, rtol=0)
