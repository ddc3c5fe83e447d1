# The workflow is in workflow/, where Snakemake's catalogue looks for it.


include: "workflow/Snakefile"


rule default:
    """The same as `all`, since an included file cannot set the default target."""
    default_target: True
    input:
        whole_run("default"),
