rule lexical:
    """Three cheap scores share a job, because each job costs a start-up and its place in the DAG."""
    input:
        translations=paths.TRANSLATIONS,
        pieces=jobs.pieces_file(),
    output:
        bleu=paths.scores("bleu"),
        chrf=paths.scores("chrf"),
        tng=paths.scores("tng"),
    log:
        "logs/lexical/{model}/{dataset}/{direction}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.lexical),
        identity=planned(identities.lexical),
    shell:
        "job lexical {log} --settings {params.settings:q} --translations {input.translations}"
        " --pieces {input.pieces} --bleu {output.bleu} --chrf {output.chrf} --tng {output.tng}"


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
    threads: job_threads
    resources:
        **queued("labse", waiting(launch.embedded, run_work)),
    shell:
        "job embed_sources {log} --segments {input.segments} --encoder {input.checkpoint}"
        " --threads {threads} --device {resources.device} && touch {output}"


rule labse:
    input:
        translations=paths.TRANSLATIONS,
        bleu=planned(jobs.sifting_scores),
        checkpoint=paths.ENCODER,
        embedded=awaited(launch.embedded),
    output:
        paths.scores("labse"),
    log:
        "logs/labse/{model}/{dataset}/{direction}.log",
    priority: in_turn("labse")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("labse"),
    params:
        under=lambda wildcards: jobs.only_under(**wildcards) or 0,
        identity=planned(identities.labse),
    shell:
        "job labse {log} --translations {input.translations} --encoder {input.checkpoint}"
        " --threads {threads} --device {resources.device} --identity {params.identity}"
        " --bleu {input.bleu} --under {params.under} --output {output}"


rule alignment:
    input:
        translations=paths.TRANSLATIONS,
        checkpoint=paths.ENCODER,
    output:
        paths.scores("alignment"),
    log:
        "logs/alignment/{model}/{dataset}/{direction}.log",
    priority: in_turn("alignment")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("alignment"),
    params:
        identity=planned(identities.alignment),
    shell:
        "job alignment {log} --translations {input.translations} --encoder {input.checkpoint}"
        " --threads {threads} --device {resources.device} --identity {params.identity} --output {output}"


rule alti:
    input:
        translations=paths.TRANSLATIONS,
        bleu=planned(jobs.sifting_scores),
        checkpoint=planned(jobs.scorer_checkpoint),
    output:
        paths.scores("alti"),
    log:
        "logs/alti/{model}/{dataset}/{direction}.log",
    priority: in_turn("alti", "model")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("alti"),
    params:
        settings=settings(jobs.alti),
        under=lambda wildcards: jobs.only_under(**wildcards) or 0,
        identity=planned(identities.alti),
    shell:
        "job alti {log} --settings {params.settings:q} --translations {input.translations}"
        " --checkpoint {input.checkpoint} --threads {threads} --device {resources.device} --identity {params.identity}"
        " --bleu {input.bleu} --under {params.under} --output {output}"


rule comet:
    input:
        translations=paths.TRANSLATIONS,
        bleu=planned(jobs.sifting_scores),
        checkpoint=paths.COMET,
    output:
        paths.SCORES,
    log:
        "logs/{metric}/{model}/{dataset}/{direction}.log",
    wildcard_constraints:
        metric=one_of(plan.comets),
    priority: in_turn("comet", "metric")
    conda:
        CORE
    threads: job_threads
    resources:
        **queued("comet"),
    params:
        under=lambda wildcards: jobs.only_under(**wildcards) or 0,
        identity=planned(identities.comet),
    shell:
        "job score_comet {log} --metric {wildcards.metric} --translations {input.translations}"
        " --checkpoint {input.checkpoint} --threads {threads} --device {resources.device} --identity {params.identity}"
        " --bleu {input.bleu} --under {params.under} --output {output}"


rule traits:
    input:
        planned(jobs.trait_inputs),
    output:
        paths.TRAITS,
    log:
        "logs/traits/{study}/{model}.log",
    conda:
        CORE
    params:
        identity=planned(identities.traits),
    shell:
        "job traits {log} --study {wildcards.study} --model {wildcards.model} --output {output}"
