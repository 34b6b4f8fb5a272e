"""The napari plugin. napari finds it through `napari.yaml`, and only its panel needs Qt."""
