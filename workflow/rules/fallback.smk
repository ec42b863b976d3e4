rule hallucinated:
    input:
        planned(jobs.hallucinated_inputs),
    output:
        paths.SEGMENTS.replace("{dataset}", HALLUCINATED),
    log:
        "logs/hallucinated/{study}/{direction}.log",
    conda:
        CORE
    params:
        identity=planned(identities.hallucinated),
    shell:
        "job hallucinated {log} --study {wildcards.study} --direction {wildcards.direction} --output {output}"


for name in plan.of_kind("fallback"):

    rule:
        name:
            f"repair {name}"
        input:
            [paths.SENTENCES.format(study=own) for own in (name, *jobs.starts_from(name))],
        output:
            jobs.repaired(name),
        log:
            f"logs/repair/{name}.log",
        localrule: True
        conda:
            CORE
        params:
            study=name,
            identity=identities.sentences(name),
        shell:
            "job repair {log} --study {params.study:q}"
