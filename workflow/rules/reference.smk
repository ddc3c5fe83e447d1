# The committed reference. These rules take results/paper as it stands, and always run.


rule verify:
    """Compare results/paper with results/reference."""
    log:
        "results/paper/logs/verify.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        call=lambda wildcards: REPORTS["paper"].reference_call("verify"),
    script:
        SCRIPT


rule publish:
    """Put the data sets of results/paper into results/reference, and keep its others."""
    log:
        "results/paper/logs/publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        call=lambda wildcards: REPORTS["paper"].reference_call("publish"),
    script:
        SCRIPT


rule republish:
    """Make the report of results/reference again with today's code. It needs no run."""
    log:
        "results/paper/logs/republish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        call=lambda wildcards: REPORTS["paper"].reference_call("republish"),
    script:
        SCRIPT
