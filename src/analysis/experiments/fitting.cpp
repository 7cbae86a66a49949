#include "analysis/experiments/fitting.h"

#include "analysis/experiments/comparison.h"
#include "analysis/figures/blocks.h"
#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"

#include <cmath>
#include <map>

namespace lscope {
namespace {

Figure totalMacsOf(const std::shared_ptr<const Profile> &profile)
{
    return profile->run.outcome == Outcome::Done ? Views(profile).table(View::Tree)->rows.front().totalMacs : Figure();
}

// On a GPU the allocator's own figure covers the warm-up too.
Figure tensorPeakOf(const Profile &profile)
{
    return std::max(peakOf(profile).bytes, figure(profile.run.allocatedBytes));
}

Changes operator+(Changes first, const Changes &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

class Fitter
{
public:
    explicit Fitter(const FittingRequest &request)
        : m_request(request)
    {
        const std::optional<DryRun> &dry = request.original->run.dryRun;
        const std::string name = dry && dry->contextBytes > 0 ? "the " + dry->gpu
                                 : request.limitBytes         ? "in " + formattedBytes(*request.limitBytes)
                                                              : "the device";
        m_tuning.goal = {request.limitBytes, name};
    }

    Tuning run()
    {
        const bool fitsAlready = m_request.original->run.outcome == Outcome::Done;
        m_whole = fitsAlready || !m_request.limitBytes ? m_request.original : m_request.record({}, false);
        m_macs = totalMacsOf(m_whole);
        TuningRow &none = m_measured["none"] = rowOf({}, m_whole);
        none.fits = fitsAlready;
        none.timeNs = m_whole->run.outcome == Outcome::Done ? timeOf(*m_whole) : Figure();
        none.speedup = none.timeNs ? std::optional(1.0) : std::nullopt;
        none.after.reset();
        add({});

        const Views views(m_whole);
        const CheckpointPlan plan(views);
        Changes helpful;
        for (const std::string &change : memoryCandidatesFor(views, m_request.script)) {
            const TuningRow &row = add({change});
            // Less fragmentation can come to matter once the tensors take less.
            if (!row.spoilsOutputs && row.fits
                && (row.peakBytes < none.peakBytes || !none.peakBytes || change == "expandable-segments"))
                helpful.push_back(change);
        }
        const bool fitsWithAll = plan.blockCount() > 0 && add(plan.changesFor(plan.blockCount())).fits == true;
        if (!fitsAlready)
            search(plan, helpful, fitsWithAll);
        describeShortfall();
        m_tuning.isFinished = true;
        return std::move(m_tuning);
    }

private:
    void search(const CheckpointPlan &plan, const Changes &helpful, bool fitsWithAll)
    {
        const int alone = fitsWithAll ? fewestBlocks(plan, {}, plan.blockCount()) : plan.blockCount() + 1;
        if (fitsWithAll)
            add(plan.changesFor(alone));
        const bool isFree =
            std::ranges::any_of(helpful, [&](const std::string &one) { return measured({one}).fits == true; });
        if (helpful.empty() || isFree)
            return;
        if (helpful.size() > 1 && add(helpful).fits == true)
            return;
        // With those, fewer blocks may do.
        const Changes fewer = helpful + plan.changesFor(alone - 1);
        if (alone > 1 && (fitsWithAll ? measured(fewer) : add(fewer)).fits == true)
            add(helpful + plan.changesFor(fewestBlocks(plan, helpful, alone - 1)));
    }

    // It fits with `enough` blocks, and not with none. Each block saves about as much, so the guesses are interpolated.
    int fewestBlocks(const CheckpointPlan &plan, const Changes &others, int enough)
    {
        const auto rowWith = [&](int blocks) -> const TuningRow & {
            return measured(others + plan.changesFor(blocks));
        };
        int tooFew = 0;
        for (int round = 0; enough - tooFew > 1; ++round) {
            const Figure high = rowWith(tooFew).peakBytes;
            const Figure low = rowWith(enough).peakBytes;
            double share = 0.5;
            if (high && low && high > low && m_request.limitBytes && round < 3)
                share = static_cast<double>(*high - *m_request.limitBytes) / static_cast<double>(*high - *low);
            const int guess =
                std::clamp(tooFew + static_cast<int>(std::ceil(share * (enough - tooFew))), tooFew + 1, enough - 1);
            const std::optional<bool> fits = rowWith(guess).fits;
            if (!fits) // it failed, or the time is up
                break;
            (*fits ? enough : tooFew) = guess;
        }
        return enough;
    }

    TuningRow rowOf(const Changes &changes, const std::shared_ptr<const Profile> &profile) const
    {
        const Edit edit = editFor(changes, m_request.script, m_whole->run);
        TuningRow row{.changes = changes, .name = nameFor(changes), .code = edit.code, .source = edit.source};
        if (profile && profile->run.outcome != Outcome::Done) {
            row.outcome = "It ran out of memory.";
        } else if (profile) {
            row.peakBytes = tensorPeakOf(*profile);
            row.reservedBytes = figure(profile->run.reservedBytes);
            row.macsChangePct = changePct(m_macs, totalMacsOf(profile));
            row.before = m_whole;
            row.after = profile;
        }
        return row;
    }

    static std::string nameFor(const Changes &changes) { return changes.empty() ? "none" : joined(changes, "+"); }

    // A run without the limit tells how much it needs. Near the limit the allocator gives its cache back, so there
    // only a run with the limit can tell.
    TuningRow measure(const Changes &changes) const
    {
        std::shared_ptr<const Profile> profile = m_request.record(changes, false);
        const Figure limit = m_request.limitBytes;
        bool fits = profile->run.outcome == Outcome::Done && (!limit || tensorPeakOf(*profile) <= limit);
        if (fits && limit && profile->run.reservedBytes > *limit) {
            const std::shared_ptr<const Profile> limited = m_request.record(changes, true);
            fits = limited->run.outcome == Outcome::Done;
            profile = fits ? limited : profile;
        }
        TuningRow row = rowOf(changes, profile);
        row.fits = fits;
        if (profile->run.dryRun && fits) {
            auto shown = std::make_shared<Profile>(*profile);
            const DryRun asked = m_request.original->run.dryRun.value_or(DryRun());
            DryRun dryRun = shown->run.dryRun.value_or(DryRun());
            dryRun.capacityBytes = asked.capacityBytes;
            dryRun.contextBytes = asked.contextBytes;
            shown->run.dryRun = dryRun;
            row.after = shown;
        }
        return row;
    }

    const TuningRow &measured(const Changes &changes)
    {
        const auto [entry, isNew] = m_measured.try_emplace(nameFor(changes), rowOf(changes, nullptr));
        TuningRow &row = entry->second;
        if (isNew)
            keepingFailure(row, [&] { row = measure(changes); });
        return row;
    }

    static void keepingFailure(TuningRow &row, const std::function<void()> &run)
    {
        try {
            run();
        } catch (const Error &error) {
            if (error.problem().kind != ProblemKind::Failed)
                throw;
            row.outcome = error.problem().message;
        }
    }

    // Only a row that fits is worth timing.
    void time(TuningRow &row) const
    {
        if (!m_request.attempt || row.fits != true || row.changes.empty())
            return;
        row.timeNs = timeOf(*row.after);
        if (m_whole->run.outcome != Outcome::Done)
            return;
        const std::pair bytes(row.peakBytes, row.reservedBytes);
        keepingFailure(row, [&] { fillIn(row, m_request.attempt(row.changes), timeOf(*m_whole)); });
        std::tie(row.peakBytes, row.reservedBytes) = bytes;
    }

    const TuningRow &add(const Changes &changes)
    {
        measured(changes);
        TuningRow &row = m_measured.at(nameFor(changes));
        if (std::ranges::count(m_tuning.rows, row.name, &TuningRow::name) > 0)
            return row;
        time(row);
        m_tuning.rows.push_back(row);
        // Its own verdict would be about a GPU without a limit.
        if (row.fits != true && m_whole->run.dryRun)
            m_tuning.rows.back().after.reset();
        if (m_request.onRow)
            m_request.onRow(m_tuning);
        return row;
    }

    void describeShortfall()
    {
        const TuningRow &nearest = m_measured.at(rankedRows(m_tuning).front().name);
        const std::shared_ptr<const Profile> profile = nearest.changes.empty() ? m_whole : nearest.after;
        if (nearest.fits == true || !profile || !m_tuning.goal)
            return;
        const Views views(profile);
        const Table &blocks = *views.table(View::Peak);
        m_tuning.goal->holders =
            "Its peak consists of " + compositionText(bytesByKind(blocks, selectRows(blocks, {}))) + '.';
    }

    const FittingRequest &m_request;
    std::shared_ptr<const Profile> m_whole; // the original without the limit
    Figure m_macs;
    std::map<std::string, TuningRow> m_measured; // by name, with the search's guesses too
    Tuning m_tuning;
};

} // namespace

Tuning makeItFit(const FittingRequest &request)
{
    return Fitter(request).run();
}

} // namespace lscope
