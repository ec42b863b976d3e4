rule bleu:
    input:
        translations=paths.TRANSLATIONS,
        pieces=jobs.pieces_file(),
    output:
        paths.scores("bleu"),
    log:
        "logs/bleu/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    params:
        tokenizer=planned(jobs.bleu_tokenizer),
        identity=score_identity("bleu"),
    shell:
        "job bleu {log} --translations {input.translations} --tokenizer {params.tokenizer}"
        " --pieces {input.pieces} --output {output}"


rule chrf:
    input:
        paths.TRANSLATIONS,
    output:
        paths.scores("chrf"),
    log:
        "logs/chrf/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    params:
        identity=score_identity("chrf"),
    shell:
        "job chrf {log} --translations {input} --output {output}"


rule tng:
    input:
        paths.TRANSLATIONS,
    output:
        paths.scores("tng"),
    log:
        "logs/tng/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.tng),
        identity=score_identity("tng"),
    shell:
        "job tng {log} --settings {params.settings:q} --translations {input} --output {output}"


rule embed_sources:
    """Fills the store ahead of the `labse` jobs, which would otherwise each embed the same sources."""
    input:
        segments=planned(waiting(launch.embedded, paths.SEGMENTS.format)),
        checkpoint=paths.ENCODER,
        checks=jobs.checks(),
    output:
        EMBEDDED,
    log:
        "logs/embed_sources/{key}.log",
    wildcard_constraints:
        key=one_of(launch.embedded.missing),
    conda:
        CORE
    threads: threads_of_site()
    resources:
        **queued("labse", launch.embedded),
    shell:
        "job embed_sources {log} --segments {input.segments} --encoder {input.checkpoint}"
        " --threads {threads} --device {resources.device} && touch {output}"


rule labse:
    input:
        translations=paths.TRANSLATIONS,
        checkpoint=paths.ENCODER,
        embedded=planned(launch.embedded.path),
    output:
        paths.scores("labse"),
    log:
        "logs/labse/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    threads: threads_of_site()
    resources:
        **queued("labse"),
    params:
        identity=score_identity("labse"),
    shell:
        "job labse {log} --translations {input.translations} --encoder {input.checkpoint}"
        " --threads {threads} --device {resources.device} --identity {params.identity}"
        " --output {output}"


rule alti:
    input:
        translations=paths.TRANSLATIONS,
        checkpoint=planned(jobs.scorer_checkpoint),
    output:
        paths.scores("alti"),
    log:
        "logs/alti/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    threads: threads_of_site()
    resources:
        **queued("alti"),
    params:
        settings=settings(jobs.alti),
        identity=score_identity("alti"),
    shell:
        "job alti {log} --settings {params.settings:q} --translations {input.translations}"
        " --checkpoint {input.checkpoint} --threads {threads} --device {resources.device} --identity {params.identity}"
        " --output {output}"
