"""The figures that Hu et al. (2019) report, in Tables 1 to 3 and for CelebA. They give no seeds or spread."""

from ...config.schema import TrainConfig

CLASSIFIERS = ("baseline", "vib", "dim", "vib-x2", "dim-x2", "icp-all", "icp-com", "icp")
ERRORS = {
    ("cifar10", "vgg16"): (6.67, 6.81, 6.54, 6.86, 7.24, 6.97, 6.59, 6.10),
    ("cifar10", "googlenet"): (4.92, 5.09, 4.65, 4.88, 4.95, 4.76, 4.67, 4.26),
    ("cifar10", "resnet20"): (7.63, 6.95, 7.61, 6.85, 7.46, 6.47, 7.33, 6.01),
    ("cifar10", "densenet40"): (5.83, 5.72, 6.15, 6.36, 5.60, 6.13, 5.63, 4.99),
    ("cifar100", "vgg16"): (26.41, 26.56, 26.74, 26.08, 25.72, 26.73, 26.37, 24.54),
    ("cifar100", "googlenet"): (20.68, 20.93, 20.94, 22.09, 21.74, 20.90, 20.81, 18.55),
    ("cifar100", "resnet20"): (31.91, 30.84, 32.62, 29.74, 30.16, 28.35, 32.76, 28.13),
    ("cifar100", "densenet40"): (27.55, 26.37, 27.51, 29.33, 27.15, 27.51, 26.85, 24.52),
}
AUTOENCODERS = ("beta-vae", "beta-tcvae", "icp-all", "icp-com", "icp")
MIGS = {"dsprites": (0.22, 0.38, 0.33, 0.20, 0.48), "faces3d": (0.54, 0.62, 0.26, 0.57, 0.73)}

PUBLISHED = {
    **{
        (recipe, backbone, method): f"accuracy {100 - error:.2f}%"
        for (recipe, backbone), errors in ERRORS.items()
        for method, error in zip(CLASSIFIERS, errors, strict=True)
    },
    **{
        (recipe, "", method): f"MIG {mig:.2f}" + (" (Basel faces)" if recipe == "faces3d" else "")
        for recipe, migs in MIGS.items()
        for method, mig in zip(AUTOENCODERS, migs, strict=True)
    },
    ("celeba", "", "icp"): "MSE 0.0085, SSIM 0.62 (128 px)",
    ("celeba", "", "beta-vae"): "MSE 0.0092, SSIM 0.60 (128 px)",
}


def published(run: TrainConfig) -> str:
    """The paper classifies with a named backbone, and reconstructs with networks that have no name here."""
    backbone = {"classify": run.backbone, "reconstruct": ""}.get(run.task)
    return "" if backbone is None else PUBLISHED.get((run.recipe, backbone, run.method), "")
