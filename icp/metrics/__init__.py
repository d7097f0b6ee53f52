"""Metrics of a representation: arrays in, numbers out, so that they score any library's models.

Arguments may be NumPy arrays, nested lists or torch tensors. The same input always gives the same result.
"""

from .bounds import infonce_bound as infonce_bound
from .bounds import kl_bound as kl_bound
from .bounds import label_bound as label_bound
from .bounds import probe_bound as probe_bound
from .collapse import active_dimensions as active_dimensions
from .collapse import effective_rank
from .collapse import singular_values as singular_values
from .headline import headline as headline
from .images import mse, ssim
from .importance import dci
from .information import gap as gap
from .information import information_matrix, mig, mig_binned
from .information import unchecked_matrix as unchecked_matrix
from .intervention import beta_vae_score, factor_vae_score
from .predictability import modularity, sap
from .probe import dependence

__all__ = [
    "beta_vae_score",
    "dci",
    "dependence",
    "effective_rank",
    "factor_vae_score",
    "information_matrix",
    "mig",
    "mig_binned",
    "modularity",
    "mse",
    "sap",
    "ssim",
]
