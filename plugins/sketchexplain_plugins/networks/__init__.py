"""The other sketch networks of SketchXAI's table 1, offered to `train` as any plugin's would be."""

from __future__ import annotations

import sketchexplain as sx


@sx.hookimpl
def sketchexplain_architectures() -> list[sx.Architecture]:
    # Imported here because they need torch, which takes seconds to load.
    from sketchexplain_plugins.networks import r2cnn, sketchaa, sketchformer, sketchmate

    return [r2cnn.ARCHITECTURE, sketchformer.ARCHITECTURE, sketchmate.ARCHITECTURE, sketchaa.ARCHITECTURE]
