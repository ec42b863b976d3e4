from halluscope.plan.markers import TRAINED
from halluscope.plan.resources import training_work

BY_VOCABULARY = {training.vocabulary: model for model, training in plan.trainings.items()}
CORPUS_SETS = [name for name, own in plan.data.items() if any(each.layout == "bitext" for each in own.values())]


localrules:
    fetch_corpus,
    corpus_segments,
    publish,


ruleorder: corpus_segments > segments
ruleorder: publish > fetch_model


rule fetch_corpus:
    output:
        paths.BITEXT,
    log:
        "logs/fetch_corpus/{key}.log",
    conda:
        CORE
    shell:
        "job fetch_corpus {log} --key {wildcards.key} --output {output}"


rule corpus_segments:
    input:
        HISTORY,
        planned(lambda dataset, direction: jobs.bitexts(jobs.parallel(dataset, direction).sources[0].split()[0])),
    output:
        paths.SEGMENTS,
    log:
        "logs/segments/{dataset}/{direction}.log",
    wildcard_constraints:
        dataset=one_of(CORPUS_SETS),
    conda:
        CORE
    params:
        parallel=settings(jobs.parallel),
        identity=planned(identities.segments),
        history=planned(history),
    shell:
        "job corpus_segments {log} --parallel {params.parallel:q} --output {output}"


rule vocabulary:
    input:
        planned(lambda key: jobs.bitexts(plan.trainings[BY_VOCABULARY[key]].corpus)),
    output:
        paths.VOCABULARY,
    log:
        "logs/vocabulary/{key}.log",
    conda:
        CORE
    resources:
        **resources_for("vocabulary", lambda wildcards, input: training_work(plan, BY_VOCABULARY[wildcards.key])),
    shell:
        "job vocabulary {log} --key {wildcards.key} --output {output}"


rule train:
    input:
        planned(lambda key: jobs.training_inputs(in_training(key))),
        jobs.checks_before_training(),
    output:
        TRAINED,
    log:
        "logs/train/{key}.log",
    wildcard_constraints:
        key=one_of(launch.trained.missing),
    conda:
        CORE
    threads: training_threads
    resources:
        **resources_for("train", lambda wildcards, input: training_work(plan, in_training(wildcards.key))),
    params:
        model=planned(in_training),
    shell:
        "job train {log} --model {params.model} --threads {threads} --device {resources.device} && touch {output}"


rule publish:
    input:
        HISTORY,
        planned(lambda model: TRAINED.format(key=launch.trained.keys[model])),
    output:
        checkpoint=paths.CHECKPOINT,
        weights=paths.WEIGHTS,
        curve=paths.CURVE,
    log:
        "logs/publish/{model}.log",
    wildcard_constraints:
        model=one_of(plan.trainings),
    conda:
        CORE
    params:
        key=planned(lambda model: launch.trained.keys[model]),
        history=planned(history),
    shell:
        "job publish {log} --model {wildcards.model} --key {params.key} --output {output.checkpoint}"
