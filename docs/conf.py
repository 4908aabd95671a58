from importlib.util import find_spec

project = "sk_metaopt"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
exclude_patterns = ["_build"]
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
# scikit-learn adds set_*_request methods whose docstrings point into its own manual.
autodoc_default_options["exclude-members"] = ",".join(
    f"set_{method}_request" for method in ("fit", "score", "predict", "transform", "split")
)
# Types such as "ndarray of shape (n,)" are prose, not cross-references.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "subsection_order": [
        f"../examples/gallery/{name}" for name in ("tuning", "scenes", "networks", "optimizers")
    ],
    "within_subsection_order": "FileNameSortKey",
    # Without torch, the CNN examples are shown and not run.
    "filename_pattern": r"plot_\w+\.py" if find_spec("skorch") else r"plot_\d+_(?!cnn)\w+\.py",
    "capture_repr": ("_repr_html_",),
    "remove_config_comments": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
}
