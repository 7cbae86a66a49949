#pragma once

#include "analysis/table.h"

#include <array>
#include <memory>
#include <mutex>

namespace lscope {

// The tables of one profile, each made when it is first asked for. Safe to share between threads.
class Views
{
public:
    // With `steps`, every view sums those alone.
    explicit Views(std::shared_ptr<const Profile> profile, std::optional<StepSpan> steps = {});
    ~Views();

    const Profile &profile() const { return *m_profile; }
    const std::optional<StepSpan> &steps() const { return m_steps; }
    // Both numbers are included, and the last may lie past the end. Throws a usage error if that leaves no step.
    Views between(std::int64_t firstNumber, std::int64_t lastNumber) const;
    std::shared_ptr<const Table> table(View view, Values values = Values::Pass) const;

private:
    class Builder;

    std::shared_ptr<const Profile> m_profile;
    std::optional<StepSpan> m_steps;
    std::unique_ptr<const Builder> m_builder;
    mutable std::mutex m_mutex;
    mutable std::array<std::array<std::shared_ptr<const Table>, Names<Values>::all.size()>, Names<View>::all.size()>
        m_tables;
};

// The tree view of a model that has not run: structure and parameters only.
std::shared_ptr<const Table> structureTable(const std::shared_ptr<const ModelDescription> &model);

} // namespace lscope
