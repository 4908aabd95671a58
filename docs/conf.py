project = "sk_metaopt"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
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
