"""Train and see image representations with the Information Competing Process (Hu et al., NeurIPS 2019).

The names in `__init__.pyi` are the public interface. They load on first use, so `icp --help` need not wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
