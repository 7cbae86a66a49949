#include "launch/scriptworkload.h"

#include "base/error.h"
#include "base/hostmemory.h"
#include "base/strings.h"
#include "profile/profilejson.h"

#include <cmath>
#include <format>
#include <random>

namespace lscope {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScriptFacts, framework, loaderSource, optimizerSource, callSource,
                                                loopSource, modelSource, modelName, fusable, workers, batchSize,
                                                isPinned, isIterable, isCompiled, ownCheckpointing,
                                                hasExpandableSegments, error)

namespace {

// Takes the line of JSON that a trial writes out of the script's output, which passes on.
class TrialReader
{
public:
    explicit TrialReader(const ScriptListener &listener)
        : m_listener(listener)
    {}

    ScriptListener listener()
    {
        return {[this](const std::string &bytes) { read(bytes); }, {}};
    }

    const Json &result() const { return m_result; }

private:
    void read(const std::string &bytes)
    {
        constexpr std::string_view marker = "\036layerscope-trial ";
        m_unread += bytes;
        std::string output;
        std::size_t start = 0;
        for (std::size_t end = 0; (start = m_unread.find(marker)) != std::string::npos
                                  && (end = m_unread.find('\n', start)) != std::string::npos;) {
            output += m_unread.substr(0, start);
            const Json line =
                Json::parse(m_unread.substr(start + marker.size(), end - start - marker.size()), nullptr, false);
            m_result = line.is_object() ? line : m_result;
            m_unread.erase(0, end + 1);
        }
        output += m_unread.substr(0, start);
        m_unread.erase(0, start);
        if (!output.empty() && m_listener.onOutput)
            m_listener.onOutput(output);
    }

    const ScriptListener &m_listener;
    std::string m_unread;
    Json m_result = Json::object();
};

double secondsSince(std::chrono::steady_clock::time_point begin)
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
}

// A read that a worker has begun completes while its side is paused. Where that is much of a batch, each worker's
// first batch after the pause is not timed.
int leadInOf(const ScriptFacts &facts)
{
    constexpr int manyReads = 16;
    return facts.batchSize < manyReads ? facts.workers : 0;
}

class ScriptWorkload final : public Workload
{
public:
    ScriptWorkload(ScriptRun script, Target target, ScriptListener listener)
        : m_script(std::move(script))
        , m_target(std::move(target))
        , m_listener(std::move(listener))
    {}

    Profile run(const Variant &variant, const Job &job) override
    {
        if (!variant.isTrial && variant.changes.empty())
            return recordScript(scriptFor(variant), m_target, job, m_listener);
        const Recorded &trial = recorded(variant, job);
        m_facts = trial.facts;
        return trial.profile;
    }

    // Each side is recorded by itself, and then the two are timed without a recording.
    ProfilePair runInTurn(const Variant &before, const Variant &after, double seconds, const Job &job) override
    {
        const Recorded &first = recorded(before, job);
        const Recorded &second = recorded(after, job);
        m_facts = second.facts;
        ProfilePair pair{first.profile, second.profile};
        const bool isHopeless = !after.changes.empty() && isFarSlower(pair.before, pair.after);
        if (pair.before.run.outcome != Outcome::Done || pair.after.run.outcome != Outcome::Done || pair.after.run.dryRun
            || isHopeless)
            return pair;
        // Workers deliver their batches in bursts, so a turn takes one from each. Short turns give more pairs, and
        // cancel more of the machine's drift, but on a GPU each ends with a wait for it.
        const Json plan{{"leadInIterations", std::max(leadInOf(first.facts), leadInOf(second.facts))},
                        {"sides", {sideOf(before, pair.before), sideOf(after, pair.after)}},
                        {"leastIterations", std::max({first.facts.workers, second.facts.workers, 1})},
                        {"shortestTurnNs", pair.before.run.device == "cpu" ? 20'000'000 : 100'000'000},
                        {"isTogether", true}};
        try {
            timeInTurn(pair, scriptFor(after), plan, {seconds, std::max(first.seconds, second.seconds)}, job);
        } catch (const Error &error) { // the end of a search's budget need not cost the turns so far
            if (error.problem().kind != ProblemKind::Cancelled || after.changes.empty()
                || pair.after.run.turnsNs.empty())
                throw;
        }
        pair.before.run.pairing = pair.after.run.pairing = std::format("{:08x}", std::random_device()());
        return pair;
    }

    int cores(const Job & /*job*/) override { return m_processors > 0 ? m_processors : usableCores(); }
    const ScriptFacts *scriptFacts() const override { return &m_facts; }
    Figure memoryLimit() const override { return m_script.memoryLimit; }

private:
    struct Budget
    {
        double turnSeconds = 0;
        double startSeconds = 0; // that a start is expected to take
    };

    struct Recorded
    {
        Profile profile;
        ScriptFacts facts;
        double seconds = 0; // that the process took
    };

    ScriptRun scriptFor(const Variant &variant) const
    {
        constexpr std::int64_t endlessBytes = std::int64_t{1} << 40;
        ScriptRun script = m_script;
        script.file = variant.file.empty() ? script.file : variant.file;
        script.isInSeries = variant.size.has_value();
        for (std::string &word : script.arguments) {
            const std::string mark = variant.size ? '{' + variant.size->name + '}' : "";
            for (std::size_t at = 0; variant.size && (at = word.find(mark)) != std::string::npos;)
                word.replace(at, mark.size(), std::to_string(variant.size->value));
        }
        if (variant.isUnlimited)
            script.memoryLimit = script.dryRun.empty() ? Figure() : endlessBytes;
        return script;
    }

    Json sideOf(const Variant &variant, const Profile &profile) const
    {
        return {{"file", scriptFor(variant).file},
                {"changes", variant.changes},
                {"isTraining", profile.run.optimizerBytes != notMeasured}};
    }

    const Recorded &recorded(const Variant &variant, const Job &job)
    {
        ScriptRun script = scriptFor(variant);
        script.keepsLast &= !script.dryRun.empty(); // a real run may take days
        constexpr int recordedIterations = 3;       // the turns give the time. A dry run's verdict needs its usual ones
        script.iterations = script.iterations || !script.dryRun.empty() ? script.iterations : recordedIterations;
        script.trial = dumped(Json{{"changes", variant.changes}});
        const std::string key =
            dumped(Json{script.file, script.arguments, script.trial, script.memoryLimit.value_or(0)});
        if (const auto known = m_recorded.find(key); known != m_recorded.end())
            return known->second;
        TrialReader reader(m_listener);
        const auto begin = std::chrono::steady_clock::now();
        Recorded made{recordScript(script, m_target, job, reader.listener())};
        made.seconds = secondsSince(begin);
        const Json facts = reader.result().value("facts", Json::object());
        made.facts = facts;
        for (const Json &value : facts.value("losses", Json::array()))
            made.profile.outputSample.push_back(value.is_number() ? value.get<double>() : std::nan(""));
        made.profile.run.outputShapes = made.profile.run.mode == Mode::Training ? lossesAsOutputs : "outputs";
        m_processors = static_cast<int>(made.profile.run.processors);
        return m_recorded[key] = std::move(made);
    }

    // Each process has a speed of its own, which only more processes average out. So a script that starts quickly is
    // started several times, as is one that ends early. A change that is in doubt gets twice the starts or the time.
    void timeInTurn(ProfilePair &pair, const ScriptRun &script, Json plan, Budget budget, const Job &job) const
    {
        constexpr std::size_t fewestPairs = 8;
        const int starts = static_cast<int>(std::clamp(budget.turnSeconds / (1.25 * budget.startSeconds), 1.0, 4.0));
        const auto begin = std::chrono::steady_clock::now();
        const auto secondsLeft = [&] {
            return budget.turnSeconds + (starts - 1) * budget.startSeconds - secondsSince(begin);
        };
        for (bool goesOn = true, isInDoubt = false; goesOn;) {
            plan["seconds"] = starts > 1 || isInDoubt ? budget.turnSeconds / starts : std::max(secondsLeft(), 0.0);
            bool hasTurns = addTurns(pair, script, plan, job);
            if (!hasTurns && pair.after.run.turnsNs.empty() && plan["isTogether"]) { // two copies may not fit
                plan["isTogether"] = false;
                hasTurns = addTurns(pair, script, plan, job);
            }
            pair.before.run.tookTurnsTogether = pair.after.run.tookTurnsTogether = plan["isTogether"];
            const PairedChange change = pairedChange(pair.before, pair.after);
            const int started = pair.after.run.turnStarts;
            const bool isDecided = change.verdict() != Verdict::Same && change.pairCount >= fewestPairs;
            isInDoubt = change.isInDoubt();
            const bool earnsMore = isInDoubt && (started < 2 * starts || secondsLeft() > -budget.turnSeconds);
            goesOn =
                hasTurns && !change.isTight() && (started < starts || (!isDecided && (secondsLeft() > 0 || earnsMore)));
        }
    }

    // False if the script ended before its first turn.
    bool addTurns(ProfilePair &pair, ScriptRun script, const Json &plan, const Job &job) const
    {
        script.trial = dumped(plan);
        TrialReader reader(m_listener);
        try {
            recordScript(script, m_target, job, reader.listener());
        } catch (const Error &) { // it leaves no profile, even if all goes well
            if (!reader.result().contains("turnsNs"))
                throw;
        }
        const auto turns = reader.result().value("turnsNs", std::array<std::vector<std::int64_t>, 2>());
        pair.before.run.turnStarts = pair.after.run.turnStarts += turns[0].empty() ? 0 : 1;
        std::ranges::copy(turns[0], std::back_inserter(pair.before.run.turnsNs));
        std::ranges::copy(turns[1], std::back_inserter(pair.after.run.turnsNs));
        return !turns[0].empty();
    }

    ScriptRun m_script;
    Target m_target;
    ScriptListener m_listener;
    ScriptFacts m_facts;
    int m_processors = 0; // of the machine that it runs on
    std::map<std::string, Recorded> m_recorded;
};

} // namespace

std::unique_ptr<Workload> makeScriptWorkload(ScriptRun script, Target target, ScriptListener listener)
{
    return std::make_unique<ScriptWorkload>(std::move(script), std::move(target), std::move(listener));
}

} // namespace lscope
