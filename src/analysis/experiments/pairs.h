#pragma once

#include "analysis/figures/passsums.h"
#include "analysis/tables/table.h"

// Judges passes that two sides ran in turn. Whatever slows the machine for a while slows both passes of a pair.
namespace lscope {

enum class Verdict : std::uint8_t { Same, Slower, Faster, Added, Removed };

template<>
struct Names<Verdict>
{
    static constexpr std::array all{"same", "slower", "faster", "added", "removed"};
};

// Of the later side's time, as a share of the earlier side's.
struct PairedChange
{
    double pct = 0;                        // the median over the pairs
    std::optional<double> lowPct, highPct; // none with fewer than three
    std::size_t pairCount = 0;
    double allowance = 0; // the part of each side of the interval that no number of pairs narrows

    Verdict verdict() const; // whether the interval leaves out zero
    bool isInDoubt() const;  // no verdict yet, but more pairs around the same median would give one
    bool isTight() const;    // more pairs would change nothing that matters
};

// One side's passes.
struct Passes
{
    std::span<const std::int64_t> ns;
    std::span<const std::int64_t> waitNs; // for a processor; empty if it is not known
    bool hasOneThread = false;            // so a wait adds just its own length
};

PairedChange pairedChange(const Passes &before, const Passes &after);

// Of two scripts, each started so many times. Unless they ran together, the machine may have drifted between them.
PairedChange pairedTurns(std::span<const std::int64_t> beforeNs, std::span<const std::int64_t> afterNs, int starts,
                         bool ranTogether);

// Turns cancel the machine's drift, but not that.
inline constexpr const char *busyTurnsNote =
    "The machine was busy, which slows code with several threads most, so the result may not hold on an idle one. "
    "Measure again when it is idle, or set OMP_NUM_THREADS=1.";

// By more than noise or a busy machine could explain, so that timing the two in turn would waste the budget.
bool isFarSlower(const Profile &before, const Profile &after);

bool wereMeasuredInTurn(const Profile &before, const Profile &after);
// Of the passes without hooks, or of the turns of a script.
PairedChange pairedChange(const Profile &before, const Profile &after);

// Pairs the rows of two tree tables. There are many rows, so their intervals are wider than the whole's.
class RowPairs
{
public:
    RowPairs(const Table &before, const Table &after);

    std::optional<PairedChange> changeOf(const Row &before, const Row &after) const;

private:
    struct Sums
    {
        explicit Sums(const Table &tree);

        const Table &tree;
        PassSums ns; // by row, with the children's and backward
        std::vector<std::int64_t> steps;
    };

    Sums m_before, m_after;
};

} // namespace lscope
