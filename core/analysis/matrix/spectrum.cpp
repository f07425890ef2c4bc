#include "core/analysis/matrix/spectrum.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <random>

#include "core/analysis/matrix/matrix_reader.h"
#include "core/base/parallel.h"

namespace ckptscope {

namespace {

// The squared singular values of A are the eigenvalues of the Gram matrix AᵀA. Eigen is slow to compile, so
// only this file uses it.
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Size = Eigen::Index;

/// Splits a range into parts that do not depend on the number of cores, so that the results do not either.
void in_parts(Size size, const std::function<void(Size first, Size count)>& work) {
    const Size step = std::max<Size>(32, (size + 15) / 16);
    parallel_for(static_cast<std::size_t>((size + step - 1) / step),
                 [&](std::size_t part, std::size_t /*worker*/) {
                     const Size first = static_cast<Size>(part) * step;
                     work(first, std::min(step, size - first));
                 });
}

/// Multiplies by the Gram matrix without holding either it or A.
class GramOperator {
public:
    explicit GramOperator(MatrixReader& reader) : reader_(&reader) {}

    Size size() const { return static_cast<Size>(reader_->width()); }
    /// The sum of A's squares, once there has been a pass.
    double squares() const { return squares_; }

    /// One pass. With no `vectors`, returns the Gram matrix itself.
    Matrix times(const Matrix* vectors) {
        constexpr std::uint64_t kTileValues = std::uint64_t{1} << 20U;
        Matrix product = Matrix::Zero(size(), vectors != nullptr ? vectors->cols() : size());
        Matrix images;
        squares_ = 0;
        reader_->read(kTileValues, [&](const Tile& tile) {
            const Eigen::Map<const Matrix> lines(tile.values.data(), size(), static_cast<Size>(tile.lines));
            squares_ += lines.squaredNorm();
            if (vectors != nullptr) {
                images.resize(vectors->cols(), lines.cols());
                in_parts(lines.cols(), [&](Size first, Size count) {
                    images.middleCols(first, count).noalias() =
                        vectors->transpose() * lines.middleCols(first, count);
                });
            }
            const Eigen::Ref<const Matrix> right =
                vectors != nullptr ? Eigen::Ref<const Matrix>(images) : Eigen::Ref<const Matrix>(lines);
            in_parts(size(), [&](Size first, Size count) {
                product.middleRows(first, count).noalias() +=
                    lines.middleRows(first, count) * right.transpose();
            });
        });
        return product;
    }

private:
    MatrixReader* reader_;
    double squares_ = 0;
};

/// Makes `block` orthonormal, and orthogonal to `basis`. The second round removes what rounding has left.
void orthonormalise(Matrix& block, const Eigen::Ref<const Matrix>& basis) {
    for (int round = 0; round < 2; ++round) {
        block.noalias() -= basis * (basis.transpose() * block).eval();
        const Eigen::HouseholderQR<Matrix> factors(block);
        block.setIdentity();
        block.applyOnTheLeft(factors.householderQ());
    }
}

Matrix random_block(Size rows, Size columns) {
    std::mt19937 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed): results must repeat
    std::normal_distribution<double> normal;
    return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

/// The largest eigenvalues by block Lanczos with restarts. A randomised SVD would need several times as many
/// passes for the flat spectrum of a freshly initialised matrix.
Vector lanczos(GramOperator& gram, Size count, Size width) {
    constexpr Size kBasisValues = Size{8} << 20U;
    constexpr int kMostPasses = 100;
    const Size capacity = std::clamp<Size>(kBasisValues / (gram.size() * width), 3, 6) * width;
    Matrix basis(gram.size(), capacity);
    Matrix projection = Matrix::Zero(capacity, capacity);
    Matrix block = random_block(gram.size(), width);
    Vector values = Vector::Zero(count);
    Size used = 0;
    for (int pass = 0; pass < kMostPasses; ++pass) {
        orthonormalise(block, basis.leftCols(used));
        basis.middleCols(used, width) = block;
        used += width;
        block = gram.times(&block);
        if (!std::isfinite(gram.squares())) {
            break;
        }
        const Matrix overlaps = basis.leftCols(used).transpose() * block;
        projection.block(used - width, 0, width, used) = overlaps.transpose();
        block.noalias() -= basis.leftCols(used) * overlaps;
        const Eigen::SelfAdjointEigenSolver<Matrix> solved(projection.topLeftCorner(used, used));
        const Vector previous = std::exchange(values, solved.eigenvalues().tail(count));
        const Matrix tails = solved.eigenvectors().bottomRightCorner(width, count);
        const Eigen::ArrayXd residuals =
            (tails.transpose() * (block.transpose() * block) * tails).diagonal().array().abs().sqrt();
        const Eigen::ArrayXd scale = values.array().abs() + (1e-11 * values.maxCoeff());
        if ((residuals <= 0.06 * scale && (values - previous).array().abs() <= 0.005 * scale).all()) {
            break;
        }
        if (used == capacity) {
            used = capacity / width / 2 * width;
            in_parts(gram.size(), [&](Size first, Size rows) {
                basis.block(first, 0, rows, used) =
                    (basis.middleRows(first, rows) * solved.eigenvectors().rightCols(used)).eval();
            });
            projection.setZero();
            projection.diagonal().head(used) = solved.eigenvalues().tail(used);
        }
    }
    return values;
}

}  // namespace

Spectrum spectrum_of(const Variable& variable, const Variable* before, const MatrixView& view,
                     std::size_t count, JobContext& job) {
    constexpr Size kExtraVectors = 8;
    constexpr Size kShortSide = 384;
    constexpr std::uint64_t kUsualPasses = 10;
    MatrixReader reader(variable, before, view, MatrixReader::short_lines_of(view), job);
    GramOperator gram(reader);
    const auto wanted = static_cast<Size>(std::min({count, view.rows, view.columns}));
    const bool is_short = gram.size() <= std::max(kShortSide, 7 * (wanted + kExtraVectors));
    job.expect(variable.count() * (is_short ? 1 : kUsualPasses));
    Vector ascending;
    if (!is_short) {
        ascending = lanczos(gram, wanted, wanted + kExtraVectors);
    } else if (const Matrix whole = gram.times(nullptr); std::isfinite(gram.squares())) {
        ascending =
            Eigen::SelfAdjointEigenSolver<Matrix>(whole, Eigen::EigenvaluesOnly).eigenvalues().tail(wanted);
    }
    if (!std::isfinite(gram.squares())) {
        return {};
    }
    Spectrum spectrum{.effective_rank = gram.squares() > 0 ? std::nullopt : std::optional<std::size_t>(0)};
    double held = 0;
    for (const double square : ascending.reverse()) {
        spectrum.singular_values.push_back(std::sqrt(std::max(square, 0.0)));
        held += square;
        if (!spectrum.effective_rank && held >= 0.9 * gram.squares()) {
            spectrum.effective_rank = spectrum.singular_values.size();
        }
    }
    return spectrum;
}

}  // namespace ckptscope
