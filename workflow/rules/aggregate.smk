rule aggregate:
    input:
        unpack(planned(jobs.study_scores)),
        sentences=paths.SENTENCES,
    output:
        directions=table("by_direction"),
        levels=table("by_resource"),
    log:
        "logs/aggregate/{study}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.aggregation),
        identity=planned(identities.tables),
    shell:
        "job aggregate {log} --settings {params.settings:q} --sentences {input.sentences}"
        " --bleu {input.bleu} --chrf {input.chrf} --directions {output.directions} --levels {output.levels}"


rule summary:
    input:
        jobs.tables(),
    output:
        report(paths.SUMMARY, category="Run", labels={"file": "summary"}),
    log:
        "logs/summary.log",
    conda:
        CORE
    params:
        settings=settings(jobs.summary),
        identity=planned(identities.summary),
    shell:
        "job summary {log} --settings {params.settings:q} --output {output}"


rule provenance:
    input:
        jobs.results(),
    output:
        report(paths.PROVENANCE, category="Run", labels={"file": "provenance"}),
    log:
        "logs/provenance.log",
    conda:
        CORE
    params:
        plan=lambda wildcards: value_digest(plan),
    shell:
        "job provenance {log} --output {output}"
