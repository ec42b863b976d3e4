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
        version=version("aggregate"),
    shell:
        "job aggregate {log} --settings {params.settings:q} --sentences {input.sentences}"
        " --bleu {input.bleu} --chrf {input.chrf} --directions {output.directions} --levels {output.levels}"


rule summary:
    input:
        jobs.tables(),
    output:
        paths.SUMMARY,
    log:
        "logs/summary.log",
    conda:
        CORE
    params:
        settings=settings(jobs.summary),
        version=version("aggregate"),
    shell:
        "job summary {log} --settings {params.settings:q} --output {output}"
