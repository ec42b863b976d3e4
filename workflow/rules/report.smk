rule write_report:
    input:
        paths.PROVENANCE,
    output:
        report(paths.REPORT, category="Run", labels={"file": "report"}),
        jobs.printed(),
    log:
        "logs/report.log",
    conda:
        CORE
    params:
        plan=lambda wildcards: value_digest(plan),
    shell:
        "job report {log} --provenance {input}"
