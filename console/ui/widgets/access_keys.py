"""The former home of `AssetRows`."""

from console.ui.widgets.links import AssetRows as AssetRows
